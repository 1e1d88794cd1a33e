# The machine, the engine, the emulator and the network.
# Files and signatures go from specific to general: a line belongs to the first that fits it.

- code: gpu-out-of-memory
  match:
    - 'CUDA (?:error: |runtime error \(2\) ?: )?out of memory'
    - 'CU(?:BLAS|DNN|SOLVER|SPARSE)_STATUS_ALLOC_FAILED|cudaErrorMemoryAllocation'
    - 'NvMapMem\w+.* error 12\b'
    - 'NVML_SUCCESS == r INTERNAL ASSERT FAILED.*CUDACachingAllocator'
  cause: The GPU ran out of memory. On a Jetson it shares RAM with everything else and cannot swap.
  fix: Use a smaller batch or float16, and stop the desktop and other programs. `tegrastats` shows what is free.

- code: out-of-memory
  match:
    - 'Killed signal terminated program|internal compiler error: Killed'
    - 'unable to execute command: Killed|died due to signal 9\b|terminated with signal 9\b'
    - 'out of memory allocating|(?:virtual )?memory exhausted|LLVM ERROR: out of memory'
    - '(?:Catastrophic error|ptxas fatal *): (?:out of memory|Memory allocation failure)'
    - 'farm error: the builder ran out of memory'
  cause: &compiler-killed The machine ran out of memory while compiling. One PyTorch job can take 2 GB, and flash attention over 5 GB.
  fix: &fewer-jobs Run fewer jobs, with `farm build --target T --jobs 1` or MAX_JOBS=1, and add swap. `--set USE_FLASH_ATTENTION=0` drops the hungriest files.

- code: out-of-memory
  match:
    - '^Killed\s*$'
    - ': (?:line )?\d+:? +(?:\d+ )?Killed\b'
  needs: ['Building (?:CXX|CUDA|NVCC|wheel)|\bninja\b|\bnvcc\b|\bg?make(?:\[\d+\])?: ']
  cause: *compiler-killed
  fix: *fewer-jobs

- code: out-of-memory
  match:
    - '^Killed\s*$'
    - ': (?:line )?\d+:? +(?:\d+ )?Killed\b'
    - 'Out of memory: Kill|invoked oom-killer|^(?:Reason: *)?OOMKilled'
    - 'DefaultCPUAllocator: (?:can''t allocate|not enough) memory|what\(\): +std::bad_alloc|^MemoryError'
    - '(?:Errno 12\]|fork:) Cannot allocate memory'
  cause: The process ran out of memory, or was killed as the kernel kills one that does.
  fix: Confirm with `sudo dmesg | grep -i oom`. Add swap and stop other programs; for a build, use `farm build --target T --jobs 1`.

- code: shared-memory-full
  match:
    - 'insufficient shared memory|out of shared memory|killed by signal: Bus error'
    - 'unable to (?:write to|allocate shared memory\S* for) file </torch_'
  cause: DataLoader workers filled /dev/shm, which is 64 MB in a container by default.
  fix: Start the container with `--ipc=host` or `--shm-size=1g`, or set num_workers=0.

- code: disk-full
  match: ['No space left on device|Disk quota exceeded|(?:don''t have|not) enough free (?:disk )?space']
  cause: A disk filled up. A Jetson's eMMC has little room for images or a build tree.
  fix: Free space, or move Docker's data-root and TMPDIR to a larger disk. `farm doctor` shows what is left.

- code: binfmt-missing
  match:
    - '(?:exec (?:user process|/\S+)|\.buildkit_qemu_emulator|runc).*exec format error'
    - '\.buildkit_qemu_emulator: .*Invalid ELF image'
  cause: The image is for another CPU than this machine's, and no emulator is registered for it.
  fix: Install qemu-user-static, or run `docker run --privileged --rm tonistiigi/binfmt --install arm64`. `farm doctor` checks it.

- code: illegal-instruction
  match: ['qemu: uncaught target signal 4\b']
  cause: The program used an instruction that the emulated CPU lacks, as it would on a board with that CPU.
  fix: Build without -march=native or USE_NATIVE_ARCH, as `farm build --target T` does, and keep QEMU current.

- code: qemu-crash
  match:
    - 'qemu: uncaught target signal 11\b|QEMU internal SIG|qemu\S*: .*Assertion .* failed'
    - 'libc-bin .*(?:exit status 139|Segmentation fault)'
  cause: A program crashed under QEMU. Older releases of QEMU do that at random on newer kernels, often in ldconfig or the compiler.
  fix: Replace QEMU with 8.2 or later, by `docker run --privileged --rm tonistiigi/binfmt --uninstall qemu-aarch64 --install arm64`. `farm build --on HOST` needs no QEMU.

- code: qemu-too-old
  match: ['qemu\S*: unable to find CPU model']
  cause: This QEMU has no model of the board's CPU. The Cortex-A76 came with QEMU 7.1.
  fix: Replace QEMU with 8.2 or later, by `docker run --privileged --rm tonistiigi/binfmt --uninstall qemu-aarch64 --install arm64`. `farm build --on HOST` needs no QEMU.

- code: docker-permission
  match: ['permission denied while trying to connect to the Docker']
  cause: This user may not use Docker's socket.
  fix: Run `sudo usermod -aG docker $USER`, log in again, and check with `farm doctor`.

- code: docker-not-running
  match: ['Cannot connect to the Docker daemon|failed to connect to the docker API']
  cause: No Docker engine answers.
  fix: Start it with `sudo systemctl start docker`, or correct DOCKER_HOST. `farm doctor` checks it.

- code: buildx-missing
  match:
    - '''buildx'' is not a docker command|unknown command: docker buildx|buildx component is missing'
    - 'the --mount option requires BuildKit'
  cause: Docker has no buildx plugin. Some JetPack releases ship without it.
  fix: Install docker-buildx or docker-buildx-plugin with apt, and check with `farm doctor`.

- code: nvidia-runtime-missing
  match:
    - 'unknown (?:or invalid )?runtime (?:name:|specified) nvidia|could not select device driver .*gpu'
    - 'invoking the NVIDIA Container Runtime Hook directly'
  cause: Docker did not use NVIDIA's runtime, which brings the GPU into a container on a Jetson.
  fix: Install nvidia-container-toolkit, run `sudo nvidia-ctk runtime configure --runtime=docker`, restart Docker, and use `--runtime nvidia`.

- code: nvidia-runtime-missing
  match: ['\b(?P<library>lib(?:cu(?:da|dart|dnn|rand|blas|fft|sparse|solver)|nv)\w*\.so[.\d]*): cannot open shared object']
  needs: ['^Step \d+/\d+ : |returned a non-zero code|did not complete successfully|executor failed running']
  cause: "{library} is not in the image. NVIDIA's runtime mounts the driver, and on JetPack 4 all of CUDA, but a build step did not get it."
  fix: Set default-runtime to nvidia in /etc/docker/daemon.json and build with DOCKER_BUILDKIT=0. `farm build --target T` needs neither, as it installs CUDA in the image.

- code: placeholder-library
  match:
    - '\blib(?:cu|nv)\w*\.so[.\d]*: (?:file too short|file not recognized: file truncated|file is empty)'
    - 'error: the image holds zero-byte placeholders'
  cause: The image has an empty file where NVIDIA's runtime would mount a library from the board.
  fix: Run the container with `--runtime nvidia`. To build, start from an image that was not made under that runtime.

- code: host-tools-mismatch
  match:
    - 'error: the image has gcc \S+ but the x86 cross compiler is'
    - 'error: the x86 compilers and the image''s own give different code'
  cause: The x86 compilers that cross mode borrows do not match the image's own.
  fix: Build with `farm build --target T --mode emulated`, or with `--mode native` on arm64.

- code: certificate-error
  match:
    - 'CERTIFICATE_VERIFY_FAILED|x509: certificate|certificate verification failed|SSL certificate problem'
    - '(?:Release file .*|certificate) is not (?:valid yet|yet valid)'
  cause: A certificate or signature was refused. The clock is wrong, as on a Jetson with no battery, or a proxy signs with its own authority.
  fix: Check `date`. Behind a proxy, add its certificate to the machine's CA bundle.

- code: network-failure
  match:
    - 'Could not resolve (?:host|proxy)|Temporary failure (?:in name resolution|resolving)'
    - 'dial tcp.*(?:i/o timeout|no such host|unreachable|connection refused)|TLS handshake timeout'
    - '^E: Failed to fetch|^fatal: (?:unable to access|early EOF)|error: RPC failed|ReadTimeoutError'
  cause: &network A download failed.
  fix: &retry Check DNS, the proxy and the mirror from where the command ran, then run it again. `farm build` keeps what it has compiled.

- code: network-failure
  match: ['Could not find a version that satisfies .*\(from versions: none\)']
  needs: ['Retrying \(Retry\(total=0']
  cause: *network
  fix: *retry

- code: image-unavailable
  match:
    - 'manifest (?:for \S+ not found|unknown)|no match(?:ing manifest)? for (?:platform|linux)'
    - 'failed to resolve source metadata|pull access denied|failed to (?:authorize|fetch anonymous token)'
    - 'nvcr\.io/\S+ (?:not found|.*unauthorized)'
  cause: The registry has no such image for this platform, or wants a login. Most L4T versions have no tag of their own.
  fix: Use the tag that `farm build --target T --jetpack V --dry-run` prints. After a 401, `docker pull` the image first, or `docker login`.

- code: apt-key
  match: ['^E: The repository .* is not signed']
  cause: apt has no valid key for a repository.
  fix: Install the repository's current key. NVIDIA's is jetson-ota-public.asc.

- code: apt-package-missing
  match:
    - '^E: Unable to locate package (?P<package>[\w.+-]+)'
    - '^E: Package ''(?P<package>[\w.+-]+)'' has no installation candidate'
  cause: None of apt's repositories has {package}. Names differ between Ubuntu and JetPack releases.
  fix: Run `apt-get update` and check that NVIDIA's repository names this L4T release. `farm build --target T --dry-run` lists the packages of a build.

- code: gpu-permission
  match: ['NvRmMemInit\w* failed|/dev/nv(?:map|host|gpu)\S*.*Permission denied']
  cause: This user cannot open the GPU's device files.
  fix: Run `sudo usermod -aG video,render $USER` and log in again. Give a container `--runtime nvidia --group-add video`.

- code: gpu-permission
  match: ['no CUDA-capable device is detected|No CUDA GPUs are available|cudaErrorNoDevice']
  cause: CUDA cannot open the GPU. The user is not in the video group, a container lacks NVIDIA's runtime, or CUDA_VISIBLE_DEVICES hides it.
  fix: Check `id`; run `sudo usermod -aG video,render $USER` and log in again. Give a container `--runtime nvidia`.
