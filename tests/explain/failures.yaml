# Logs of failures, under the code of the diagnosis that must come first.
# Together they reach every signature.

gpu-out-of-memory:
  - "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 296.00 MiB."
  - |
    NvMapMemAllocInternalTagged: 1075072515 error 12
    RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`
  - "RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"
out-of-memory:
  - |
    [811/1240] Building CXX object caffe2/CMakeFiles/torch_cpu.dir/RegisterCPU.cpp.o
    FAILED: caffe2/CMakeFiles/torch_cpu.dir/RegisterCPU.cpp.o
    {standard input}: Assembler messages:
    {standard input}:88213: Error: unknown pseudo-op: `.cfi_def'
    g++-9: fatal error: Killed signal terminated program cc1plus
    ninja: build stopped: subcommand failed.
    farm error: the builder ran out of memory with a single job
  - |
    [3120/5400] Building CUDA object caffe2/CMakeFiles/torch_cuda.dir/Sort.cu.o
    Killed
  - "./serve.sh: line 4:  8812 Killed                  python3 detect.py"
  - "RuntimeError: DataLoader worker (pid 77) is killed by signal: Killed."
  - |
    ERROR: Could not find a version that satisfies the requirement torch==2.8.0 (from versions: none)
    Building PyTorch 2.8.0
    c++: fatal error: Killed signal terminated program cc1plus
shared-memory-full:
  - "RuntimeError: DataLoader worker (pid 311) is killed by signal: Bus error."
disk-full:
  - "Ops.cpp:9120:1: fatal error: error writing to /tmp/ccq1.s: No space left on device"
binfmt-missing:
  - |
    exec /bin/sh: exec format error
    ERROR: failed to solve: process "/bin/sh -c make" did not complete successfully: exit code: 255
qemu-crash:
  - |
    Setting up libc-bin (2.35-0ubuntu3.8) ...
    qemu: uncaught target signal 11 (Segmentation fault) - core dumped
    dpkg: error processing package libc-bin (--configure):
  - |
    qemu: uncaught target signal 11 (Segmentation fault) - core dumped
    g++: internal compiler error: Segmentation fault signal terminated program cc1plus
qemu-too-old:
  - "qemu-aarch64: unable to find CPU model 'cortex-a76'"
docker-permission:
  - "permission denied while trying to connect to the Docker daemon socket at unix:///run/docker.sock"
docker-not-running:
  - "ERROR: Cannot connect to the Docker daemon at unix:///run/docker.sock. Is the docker daemon running?"
  - "Job for docker.service failed because the control process exited with error code."
buildx-missing:
  - "docker: 'buildx' is not a docker command."
nvidia-runtime-missing:
  - "docker: Error response from daemon: unknown or invalid runtime name: nvidia."
  - |
    Step 7/9 : RUN python3 -c "import torch"
    OSError: libcufft.so.10: cannot open shared object file: No such file or directory
  - "failed to start shim: exec: \"nvidia-container-runtime\": executable file not found in $PATH"
  - |
    root@5e1f00c0ffee:/work# python3 detect.py
    OSError: libcublas.so.10: cannot open shared object file: No such file or directory
  - |
    ImportError: libnvdla_compiler.so: cannot open shared object file: No such file or directory
    The command '/bin/sh -c python3 export.py' returned a non-zero code: 1
  - |
    error running prestart hook #0: exit status 1, stdout: , stderr: Auto-detected mode as 'csv'
    invoking the NVIDIA Container Runtime Hook directly (e.g. specifying the docker --gpus flag) is not supported.
placeholder-library:
  - "/usr/lib/aarch64-linux-gnu/libcudnn.so: file not recognized: file truncated"
  - "error: the image holds zero-byte placeholders for libraries: /usr/lib/libcublas.so.10"
host-tools-mismatch:
  - "error: the image has gcc 9.4.0, but the x86 cross compiler is 9.3.0"
certificate-error:
  - "fatal: unable to access 'https://git.example/torch/': server certificate verification failed."
  - |
    WARNING: Retrying (Retry(total=0)) after connection broken by 'SSLError(CERTIFICATE_VERIFY_FAILED)': /jp6/tqdm/
    ERROR: Could not find a version that satisfies the requirement tqdm (from versions: none)
network-failure:
  - "fatal: unable to access 'https://git.example/torch/': Could not resolve host: git.example"
  - |
    WARNING: Retrying (Retry(total=0, connect=None)) after connection broken by 'NewConnectionError'
    ERROR: Could not find a version that satisfies the requirement torch (from versions: none)
    ERROR: No matching distribution found for torch
  - |
    Looking in indexes: https://index.example/jp6
    WARNING: Retrying (Retry(total=3)) after connection broken by 'NewConnectionError': /jp6/tqdm/
  - |
    WARNING: Retrying ... Failed to establish a new connection: [Errno 111] Connection refused
    ERROR: Could not find a version that satisfies the requirement einops
  - |
    Connecting to files.example (files.example)|192.0.2.7|:443... failed: Connection timed out.
image-unavailable:
  - "ERROR: failed to solve: nvcr.io/nvidia/l4t-jetpack:r35.6.0: not found"
  - "docker: Error response from daemon: unauthorized: authentication required."
  - |
    Error response from daemon: error from registry: unauthorized
apt-key:
  - "E: The repository 'https://apt.example/jetson r36.4 InRelease' is not signed."
  - "The following signatures couldn't be verified because the public key is not available: NO_PUBKEY 0123456789ABCDEF"
apt-package-missing:
  - "E: Package 'libopenblas-base' has no installation candidate"
gpu-permission:
  - |
    NvRmMemInitNvmap failed with Permission denied
    RuntimeError: No CUDA GPUs are available
  - "RuntimeError: CUDA error: no CUDA-capable device is detected"
  - "RuntimeError: Unexpected error from cudaGetDeviceCount(). Error 801: operation not supported"

submodule-drift:
  - |
    CMake Error at cmake/Dependencies.cmake:410 (add_subdirectory):
      The source directory

        /home/nvidia/pytorch/third_party/cpuinfo

      does not contain a CMakeLists.txt file.
  - |
    [4974/6104] Building CXX object caffe2/CMakeFiles/torch_cpu.dir/kineto_client_interface.cpp.o
    FAILED: caffe2/CMakeFiles/torch_cpu.dir/kineto_client_interface.cpp.o
    ../torch/csrc/profiler/kineto_client_interface.cpp:19:8: error: ‘void Client::prepare(bool)’ marked ‘override’, but does not override
    ninja: build stopped: subcommand failed.
  - "../torch/csrc/distributed/c10d/Gloo.cpp:70:8: error: 'void Store::wait()' marked 'override', but does not override"
patch-failed:
  - |
    Hunk #1 FAILED at 27.
    farm error: the patch threads.patch does not apply to this source
feature-turned-off:
  - "farm error: configuration turned USE_CUDA, USE_CUDNN off although the recipe needs it: its library was not found in the image"
edit-failed:
  - "farm error: the edit quiet-sve matches nothing in isa.c, although this release is known to need it"
native-tuning:
  - "farm error: third_party/a.dir/b.cpp.o would be compiled with -mcpu=native, for the builder's CPU"
  - "nvcc fatal   : 'arch=native': expected a number"
nvcc-not-cached:
  - "error: ccache does not cache nvcc: unsupported_source_language"
compiler-too-new:
  - |
    CMake Error at CMakeLists.txt:4 (message):
      Compiling the CUDA compiler identification source file
      #error -- unsupported GNU version! gcc versions later than 8 are not supported!
  - "crt/host_config.h:143:2: error: #error -- unsupported GNU version! gcc versions later than 13 are not supported!"
compiler-crash:
  - "CopysignKernel.cu:24:61: internal compiler error: in expand_expr_real_2, at expr.c:9014"
compiler-too-old:
  - "cc1plus: error: invalid feature modifier 'bf16' in '-march=armv8.2-a+bf16'"
cxx-standard:
  - "libtorch/include/ATen/ATen.h:4:2: error: #error C++17 or later compatible compiler is required to use ATen."
  - "nvcc fatal   : Value 'c++17' is not defined for option 'std'"
onednn-blas:
  - |
    CMake Error at third_party/ideep/mkl-dnn/src/CMakeLists.txt:143 (target_link_libraries):
      Target "dnnl" links to:

        BLAS::BLAS

      but the target was not found.  Possible reasons include:
cuda-too-new:
  - |
    conv.c:20:4: error: 'CUDNN_CONVOLUTION_FWD_PREFER_FASTEST' undeclared
  - 'src/libtorchaudio/cuctc/src/ctc_prefix_decoder_kernel_v2.cu(172): error: identifier "FLT_MAX" is undefined'
cmake-too-new:
  - |
    CMake Error at third_party/psimd/CMakeLists.txt:1 (CMAKE_MINIMUM_REQUIRED):
      Compatibility with CMake < 3.5 has been removed from CMake.
cmake-too-old:
  - |
    CMake Error in CMakeLists.txt:
      Target "policy" requires the language dialect "CUDA17" , but CMake does not
      know the compile flags to use to enable it.
setuptools-too-new:
  - "AttributeError: module 'distutils' has no attribute 'version'"
cuda-arch-unknown:
  - |
    nvcc fatal   : Value 'native' is not defined for option 'gpu-architecture'
  - "ValueError: Unknown CUDA arch (8.7+PTX) or GPU not supported"
  - "nvcc fatal   : Unsupported gpu architecture 'compute_102'"
  - "ValueError: Unknown CUDA arch (87) or GPU not supported"
  - "RuntimeError: nvrtc: error: invalid value for --gpu-architecture (-arch)"
cuda-arch-unset:
  - |
    CMake Error in CMakeLists.txt:
      CUDA_ARCHITECTURES is empty for target "blur".
  - |
    File "torch/utils/cpp_extension.py", line 1773, in _get_cuda_arch_flags
    IndexError: list index out of range
cuda-too-old:
  - "  PyTorch requires CUDA 11.0 or above."
nvtoolsext-missing:
  - |
    CMake Error at share/cmake/Caffe2/public/cuda.cmake:70 (message):
      Failed to find nvToolsExt
cuda-toolkit-missing:
  - |
    CMake Error at CMakeLists.txt:4 (message):
      Failed to detect a default CUDA architecture.
  - |
    -- The CUDA compiler identification is unknown
    CMake Error at CMakeLists.txt:4 (message):
      CMAKE_CUDA_ARCHITECTURES must be non-empty if set.
  - |
    CMake Error at CMakeLists.txt:4 (message):
      Could NOT find CUDA (missing: CUDA_CUDART_LIBRARY)
  - "sh: 1: cicc: not found"
  - "ops.h:3:10: fatal error: cuda_runtime_api.h: No such file or directory"
  - "error: [Errno 2] No such file or directory: ':/usr/local/cuda/bin/nvcc'"
  - |
    OSError: CUDA_HOME environment variable is not set.
  - |
    No CMAKE_CUDA_COMPILER could be found.
nccl-unsupported:
  - "RuntimeError: Distributed package doesn't have NCCL built in"
  - "nvlink error   : entry function '_Z20ncclBroadcastKernel' with max regcount of 80 calls function 'f' with regcount of 96"
  - |
    orin:41:41 [0] NCCL WARN nvmlDeviceGetP2PStatus() failed: Not Supported
    RuntimeError: NCCL error in: ProcessGroupNCCL.cpp:1970, unhandled system error
qnnpack-assembly:
  - "aten/src/ATen/native/quantized/cpu/qnnpack/src/q8gemm/8x8-aarch64-neon.S:657:18: error: invalid operand"
flash-attention:
  - "transformers/cuda/flash_attn/utils.h(211): error: identifier \"__hfma2_relu\" is undefined"
relocation-overflow:
  - "crti.o:(.init+0x8): relocation truncated to fit: R_AARCH64_PREL32 against `.text'"
python-headers-missing:
  - "stub.c:1:10: fatal error: Python.h: No such file or directory"
cross-program-run:
  - "/bin/sh: 1: ../bin/protoc-3.13.0.0: Exec format error"

wrong-architecture:
  - |
    WARNING: The requested image's platform (linux/amd64) does not match the detected host platform (linux/arm64/v8)
    error running prestart hook #0: exit status 1, stderr: nvidia-container-cli: initialization error: nvml error
  - "ERROR: torch-2.1.0-cp38-cp38-manylinux1_x86_64.whl is not a supported wheel on this platform."
  - "/usr/bin/ld: libtorch/lib/libtorch.so: error adding symbols: file in wrong format"
  - |
    /usr/bin/ld: skipping incompatible /opt/libtorch/lib/libc10.so when searching for -lc10
    /usr/bin/ld: cannot find -lc10
  - |
    WARNING: The requested image's platform (linux/amd64) does not match the detected host platform (linux/arm64/v8)
    exec /usr/bin/python3: exec format error
  - |
    WARNING: The requested image's platform (linux/arm64/v8) does not match the detected host platform (linux/amd64/v4)
    ImportError: libcuda.so.1: cannot open shared object file: No such file or directory
python-mismatch:
  - "ERROR: torch-1.10.0-cp36-cp36m-linux_aarch64.whl is not a supported wheel on this platform."
  - "ImportError: libpython3.6m.so.1.0: cannot open shared object file: No such file or directory"
  - "ERROR: Package 'timm' requires a different Python: 3.6.9 not in '>=3.8'"
  - "AssertionError: Python 3.8.0 required by the detector, but Python 3.6.9 is currently installed"
no-matching-wheel:
  - "ERROR: No matching distribution found for onnxruntime-gpu"
  - "error: Distribution `lidar==2.1 @ registry+https://index.example/simple` can't be installed because it doesn't have a source distribution or wheel for the current platform"
  - "ERROR: Could not find a version that satisfies the requirement torch==2.6.0 (from versions: 1.8.0, 2.4.1)"
  - "ERROR: No matching distribution found for torchvision==0.20.0"
  - "error: Distribution `decord==0.6.0 @ registry+https://index.example/simple` can't be installed because it doesn't have a source distribution or wheel for the current platform"
  - "ERROR: Could not find a version that satisfies the requirement numpy>=1.22 (from versions: 1.19.4, 1.19.5)"
build-version:
  - "timm 1.0.9 requires torch>=2.1.0, but you have torch 2.1.0a0+git7bcf7da which is incompatible."
corrupt-download:
  - |
    /usr/bin/ld:vendor/libgrid.so: file format not recognized; treating as linker script
  - "ERROR: THESE PACKAGES DO NOT MATCH THE HASHES FROM THE REQUIREMENTS FILE."
  - "ERROR: Wheel 'torch' located at /home/nvidia/torch-1.10.0-cp36-cp36m-linux_aarch64.whl is invalid."
source-tree-import:
  - "ImportError: Failed to load PyTorch C extensions:"
  - |
    AttributeError: module 'torch' has no attribute '__version__'
  - |
    AttributeError: module 'cv2' has no attribute '__version__'
glibc-too-new:
  - "./policy: /lib/aarch64-linux-gnu/libm.so.6: version `GLIBC_2.35' not found (required by libtorch_cpu.so)"
  - "/usr/bin/ld: libtorch_cpu.so: undefined reference to `pow@GLIBC_2.29'"
  - "ERROR: torch-2.7.0-cp310-cp310-manylinux_2_28_aarch64.whl is not a supported wheel on this platform."
libstdcxx-too-new:
  - "ImportError: /lib/aarch64-linux-gnu/libstdc++.so.6: version `GLIBCXX_3.4.32' not found (required by libtorch_python.so)"
static-tls:
  - "ImportError: /opt/venv/sklearn.libs/libgomp-d22c30c5.so.1.0.0: cannot allocate memory in static TLS block"
numpy-abi:
  - "transformer.py:20: UserWarning: Failed to initialize NumPy: _ARRAY_API not found"
  - "RuntimeError: Numpy is not available"
torchvision-mismatch:
  - "RuntimeError: operator torchvision::nms does not exist"
  - "image.py:13: UserWarning: Failed to load image Python extension: 'image.so: undefined symbol: _ZN3c104warnE'"
  - "UserWarning: Failed to load image Python extension: 'image.so: undefined symbol: _ZN3c104warnE' Did you have `libjpeg` or `libpng` installed?"
cxx11-abi-mismatch:
  - |
    node.cpp:(.text+0x58): undefined reference to `torch::jit::load(std::string const&, c10::optional<c10::Device>)'
    collect2: error: ld returned 1 exit status
  - "camera.cpp:(.text+0x40): undefined reference to `cv::imread(std::string const&, int)'"
  - "OSError: torch_scatter/_version_cpu.so: undefined symbol: _ZN5torch3jit17parseSchemaOrNameERKSs"
cmake-abi-flag:
  - |
    /usr/bin/c++ -D_GLIBCXX_USE_CXX11_ABI= -c node.cpp
    /usr/include/c++/7/bits/c++config.h:257:27: error: #if with no expression
torch-abi-mismatch:
  - "ImportError: /opt/venv/mmcv/_ext.so: undefined symbol: _ZN2at4_ops5zeros4callEv"
  - "RuntimeError: Detected that PyTorch and TorchAudio were compiled with different CUDA versions."
missing-symbol:
  - |
    /usr/bin/ld: libtorch/lib/libc10_cuda.so: undefined reference to `cudaMallocAsync@libcudart.so.11.0'
    /usr/bin/ld: libtorch/lib/libc10_cuda.so: undefined reference to `cudaFreeAsync@libcudart.so.11.0'
    collect2: error: ld returned 1 exit status
  - "./app: symbol lookup error: libtorch_cuda.so: undefined symbol: cudaLaunchKernelExC, version libcudart.so.11.0"
  - "ImportError: libtorch_cpu.so: undefined symbol: sbgemm_"
  - "ImportError: libtorch_cpu.so: undefined symbol: dgeqrf_"
  - "/usr/bin/ld: libtorch_cpu.so: undefined reference to `cblas_sdot'"
  - "ImportError: libgeos_c.so.1: undefined symbol: geos_version"
cuda-mismatch:
  - |
    CMake Error at CMakeLists.txt:4 (message):
      Could NOT find CUDA: Found unsuitable version "12.6", but required is exact version "12.2"
  - "OSError: /lib/aarch64-linux-gnu/libc.so.6: version `GLIBC_2.34' not found (required by /usr/lib/aarch64-linux-gnu/nvidia/libnvrm_gpu.so)"
  - "OSError: libcudart.so.10.2: cannot open shared object file: No such file or directory"
  - "RuntimeError: CUDA error: CUDA driver version is insufficient for CUDA runtime version"
  - |
    /usr/bin/ld: warning: libcudnn.so.8, needed by libtorch_cuda.so, not found (try using -rpath or -rpath-link)
    /usr/bin/ld: libtorch_cuda.so: undefined reference to `cudnnCreate@libcudnn.so.8'
  - |
    Step 4/6 : RUN python3.10 check.py
    ImportError: libcudnn.so.8: cannot open shared object file: No such file or directory
  - "nvidia-container-cli: requirement error: unsatisfied condition: cuda>=12.8"
  - |
    $ docker run --rm --runtime=nvidia robot:r32.7.1 python3 detect.py
    OSError: libcudnn.so.8: cannot open shared object file: No such file or directory
driver-missing:
  - |
    ld: warning: libnvvic.so, needed by libflow.so, not found
    ld: libflow.so: undefined reference to `NvVicOpen'
  - |
    /usr/bin/ld: libnvinfer.so: undefined reference to `nvdla::createWisdom()'
  - "RuntimeError: CUDA error: CUDA driver is a stub library"
  - "ImportError: libcuda.so.1: cannot open shared object file: No such file or directory"
  - |
    /usr/bin/ld: warning: libnvdla_compiler.so, needed by libnvinfer.so, not found (try using -rpath or -rpath-link)
    libnvinfer.so: undefined reference to `nvdla::createWisdom()'
  - "NvRmMemInitNvmap failed with No such file or directory"
  - |
    ImportError: libnvdla_runtime.so: cannot open shared object file: No such file or directory
missing-library:
  - |
    ImportError: libnvinfer.so.8: cannot open shared object file: No such file or directory
  - "ImportError: libcusparseLt.so.0: cannot open shared object file: No such file or directory"
  - "./policy: error while loading shared libraries: libopenblas.so.0: cannot open shared object file"
  - "OSError: libmpi_cxx.so.20: cannot open shared object file: No such file or directory"
  - "ImportError: libnuma.so.1: cannot open shared object file: No such file or directory"
  - |
    /usr/bin/ld: warning: libomp.so.5, needed by libtorch_cpu.so, not found (try using -rpath or -rpath-link)
    libtorch_cpu.so: undefined reference to `__kmpc_fork_call@VERSION'
  - |
    Step 4/6 : RUN python3 check.py
    ImportError: libcusparseLt.so.0: cannot open shared object file: No such file or directory
libtorch-not-on-path:
  - "install/lib/policy/node: error while loading shared libraries: libc10.so: cannot open shared object file"
  - "OSError: libtorch_cuda_cpp.so: cannot open shared object file: No such file or directory"
torch-config-not-found:
  - |
    CMake Error at CMakeLists.txt:4 (message):
      By not providing "FindTorch.cmake" in CMAKE_MODULE_PATH this project has
  - "  Could not find a package configuration file provided by \"Torch\" with any of"
  - "policy.cpp:1:10: fatal error: torch/script.h: No such file or directory"
cmake-build-path:
  - "ninja: error: '/build/pytorch/build/lib/libkineto.a', needed by 'node', missing and no known rule to make it"
libtorch-not-linked:
  - "/usr/bin/ld: cannot find -lc10"
  - "node.cpp:(.text+0x9c): undefined reference to `at::_ops::ones::call(c10::ArrayRef<c10::SymInt>)'"
python-package-missing:
  - "ModuleNotFoundError: No module named 'typing_extensions'"
  - "ModuleNotFoundError: No module named 'tensorrt'"

  - |
    torch.onnx.OnnxExporterError: Module onnxscript is not installed!
  - |
    No module named 'vpi'
  - |
    File "/home/nvidia/farm-torch/releases/farm-3f9a-k2/env/bin/detector", line 5, in <module>
    File "/opt/ros/humble/local/lib/python3.10/dist-packages/rclpy/__init__.py", line 222, in spin
    ModuleNotFoundError: No module named 'torchvision'
  - |
    File "/home/nvidia/ws/install/perception/lib/perception/detector", line 33, in <module>
    File "/home/nvidia/miniconda3/envs/ros/lib/python3.10/importlib/__init__.py", line 126, in import_module
    ModuleNotFoundError: No module named 'torch'
  - |
    File "/home/nvidia/ws/install/perception/lib/perception/detector", line 33, in <module>
    File "/home/nvidia/farm-torch/releases/farm-3f9a-k2/env/lib/python3.10/site-packages/timm/data/loader.py", line 9, in <module>
    ModuleNotFoundError: No module named 'torchvision'
  - |
    Starting >>> robot_ops
    File "/home/nvidia/ws/src/robot_ops/setup.py", line 2, in <module>
    ModuleNotFoundError: No module named 'torch'
  - |
    File "/opt/install/lib/python3.10/site-packages/detect.py", line 2, in <module>
    ModuleNotFoundError: No module named 'torch'
  - |
    File "/home/nvidia/farm-torch/releases/farm-3f9a-k2/env/bin/detector", line 5, in <module>
    ModuleNotFoundError: No module named 'cv_bridge'
colcon-shebang:
  - |
    Traceback (most recent call last):
      File "/home/nvidia/ws/install/perception/lib/perception/detector", line 33, in <module>
        sys.exit(load_entry_point('perception==1.0.0', 'console_scripts', 'detector')())
      File "/usr/lib/python3.10/importlib/__init__.py", line 126, in import_module
        return _bootstrap._gcd_import(name[level:], package, level)
      File "/home/nvidia/ws/install/perception/lib/python3.10/site-packages/perception/detector.py", line 8, in <module>
        import torch
    ModuleNotFoundError: No module named 'torch'
  - |
    File "/ws/install/lib/perception/detector", line 33, in <module>
    ModuleNotFoundError: No module named 'ultralytics'
  - |
    ModuleNotFoundError: No module named 'torch'
    [ros2run]: Process exited with failure 1
  - |
    [INFO] [detector-1]: process started with pid [812]
    ModuleNotFoundError: No module named 'torch'
    [ERROR] [detector-1]: process has died [pid 812, exit code 1, cmd '/opt/robot/lib/perception/detector --ros-args'].
rclpy-python-mismatch:
  - |
    File "/home/nvidia/ws/install/perception/lib/perception/detector", line 33, in <module>
    ModuleNotFoundError: No module named 'rclpy._rclpy_pybind11'
    The C extension '/opt/ros/humble/lib/python3.10/site-packages/_rclpy_pybind11.cpython-312-aarch64-linux-gnu.so' isn't present on the system.
  - "ModuleNotFoundError: No module named 'rclpy._rclpy'"
ros-not-sourced:
  - "ModuleNotFoundError: No module named 'rclpy'"
cuda-library-dropped:
  - |
    CUDA is available
    terminate called after throwing an instance of 'c10::Error'
      what():  Could not run 'aten::empty_strided' with arguments from the 'CUDA' backend.
    Aborted (core dumped)
cpu-only:
  - |
    torch 2.4.0+cpu
    [planner] no GPU was found; switching to cpu
  - "AssertionError: Torch not compiled with CUDA enabled"
  - |
    torch 2.3.1+cpu
    CUDA available: False
  - |
    PyTorch version: 2.9.0+cpu
    CUDA available: False
cuda-unavailable:
  - |
    torch.cuda: CUDA not available, defaulting to CPU
  - |
    >>> torch.cuda.is_available()
    False
cuda-arch-missing:
  - |
    cupy_backends.cuda.api.driver.CUDADriverError: CUDA_ERROR_NO_BINARY_FOR_GPU
  - |
    blur.cu:40: no kernel image is available for execution on the device
  - "RuntimeError: CUDA error: named symbol not found"
  - "RuntimeError: CUDA error: no kernel image is available for execution on the device"
  - "Orin with CUDA capability sm_87 is not compatible with the current PyTorch installation."
  - |
    File "/opt/venv/torchvision/ops/boxes.py", line 41, in nms
    RuntimeError: CUDA error: no kernel image is available for execution on the device
too-many-threads:
  - |
    blur.cu:40: too many resources requested for launch
  - "RuntimeError: CUDA error: too many resources requested for launch"
gpu-watchdog:
  - "RuntimeError: CUDA error: the launch timed out and was terminated"
distributed-disabled:
  - "ModuleNotFoundError: No module named 'torch._C._distributed_c10d'; 'torch._C' is not a package"
lapack-missing:
  - "RuntimeError: svd: LAPACK library not found in compilation"
quantized-engine-missing:
  - "RuntimeError: Didn't find engine for operation quantized::conv2d_prepack NoQEngine"
triton-missing:
  - "RuntimeError: Cannot find a working triton installation."
  - "ERROR: Could not find a version that satisfies the requirement triton==2.0.0 (from versions: none)"
model-too-new:
  - |
    [ONNXRuntimeError] : 1 : FAIL : Unsupported model IR version: 10, max supported IR version: 8
  - "Unknown builtin op: aten::scaled_dot_product_attention."
  - "RuntimeError: [enforce fail at inline_container.cc:222] . file not found: policy/version"
numpy-illegal-instruction:
  - |
    numpy==1.19.5
    Fatal Python error: Illegal instruction
cpu-baseline-too-new:
  - |
    Thread 1 "python3" received signal SIGILL, Illegal instruction.
    => 0x7fa1c0 <init+12>:	casal	w1, w2, [x0]
illegal-instruction:
  - "Illegal instruction (core dumped)"
  - "qemu: uncaught target signal 4 (Illegal instruction) - core dumped"
  - "[1]    812 illegal hardware instruction (core dumped)  python3"
float16-overflow:
  - "tensor([512., inf], device='cuda:0', dtype=torch.float16)"
dangling-buffer:
  - |
    ==41==ERROR: AddressSanitizer: heap-use-after-free on address 0x60b0000000f0
        #1 0x55d0 in observe() policy.cpp:12 torch::from_blob
nan-output:
  - |
    pass 2:  0.1021 -0.3310  0.0042  0.9120
    pass 3:  nan  nan  nan  nan
  - |
    nan nan nan nan
    [ CPUFloatType{1,4} ]
  - "tensor([[27., nan, 27.]])"
gcc-neon:
  - |
    GCC version: (Ubuntu/Linaro 8.4.0-1ubuntu1~18.04) 8.4.0
    sum of 36 ones on cpu is 28, expected 36
tf32-precision:
  - |
    device: Orin (cuda)
    conv2d in float32 against float64
    AssertionError: Tensor-likes are not close!
container-mount-clash:
  - "nvidia-container-cli: mount error: file creation failed: /merged/usr/lib/libnvinfer.so: file exists: unknown."
  - "unable to make backup link of './usr/lib/libnvinfer.so.8' before installing new version: Invalid cross-device link"
nvidia-cdi-missing:
  - "Error: setting up CDI devices: unresolvable CDI devices nvidia.com/gpu=0"
nvidia-runtime-failed:
  - "nvidia-container-cli: initialization error: driver error: failed to process request"
container-seccomp:
  - "OCI runtime create failed: error adding seccomp filter rule for syscall clone3: permission denied: unknown"
  - |
    Step 3/8 : RUN pip install tqdm
    RuntimeError: can't start new thread
container-network:
  - "iptables v1.8.7 (legacy): can't initialize iptables table `raw': Table does not exist"
index-unavailable:
  - |
    error: Failed to fetch: `https://index.example/jp6/tqdm/`
      Caused by: HTTP status server error (504 Gateway Timeout) for url (https://index.example/jp6/tqdm/)
  - |
    WARNING: Retrying (Retry(total=0)) after connection broken by 'ResponseError('too many 503 error responses')': /jp6/tqdm/
    ERROR: Could not find a version that satisfies the requirement tqdm (from versions: none)
download-missing:
  - |
    WARNING: Requirement 'dist/torch-scatter-*.whl' looks like a filename, but the file does not exist
    ERROR: torch-scatter-*.whl is not a valid wheel filename.
  - "ERROR: HTTP error 404 while getting https://files.example/v512/torch-2.1.0-cp310-cp310-linux_aarch64.whl"
apt-source-stale:
  - "E: Failed to fetch http://apt.example/pool/libpng-dev_1.6.37-2_arm64.deb  404  Not Found"
  - |
    E: The repository 'https://apt.example bionic Release' no longer has a Release file.
  - |
    E: Failed to fetch https://apt.example/pool/zip_3.0_arm64.deb  404  Not Found
registry-rate-limit:
  - "Error response from daemon: toomanyrequests: You have reached your pull rate limit."
apt-conflict:
  - "E: Unable to correct problems, you have held broken packages."
index-metadata:
  - "Requested torch==2.3.0 from https://index.example/torch.whl has inconsistent version: expected '2.3.0', but metadata has '2.3.0a0'"
index-incomplete:
  - "Because psutil was not found in the package registry and you require psutil, we can conclude that your requirements are unsatisfiable."
  - |
    Looking in indexes: https://index.example/jp6/cu129
    ERROR: Could not find a version that satisfies the requirement tqdm (from versions: none)
triton-ptxas:
  - "triton.runtime.errors.PTXASError: PTXAS error: Internal Triton PTX codegen error"
  - "ptxas-blackwell fatal   : Value 'sm_110a' is not defined for option 'gpu-name'"
  - |
    triton.runtime.errors.PTXASError: PTXAS error: Internal Triton PTX codegen error
    ptxas fatal   : Value 'sm_101' is not defined for option 'gpu-name'
  - |
    File "/opt/venv/triton/backends/nvidia/compiler.py", line 468, in make_cubin
    CalledProcessError: Command '['/opt/venv/triton/backends/nvidia/bin/ptxas', '--gpu-name=sm_110a']' returned non-zero exit status 255.
  - |
    RuntimeError: Value 'sm_121a' is not defined for option 'gpu-name'
  - |
    subprocess.CalledProcessError: Command '/opt/cuda/bin/ptxas -v --gpu-name=sm_87 /tmp/tmpab12.ptx -o /tmp/tmpab12.ptx.o' returned non-zero exit status 255.
triton-mismatch:
  - "ImportError: cannot import name 'triton_key' from 'triton.compiler.compiler'"
  - |
    LLVM ERROR: Failed to translate TritonGPU to LLVM IR.
  - |
    File "/opt/venv/torch/_inductor/runtime/triton_heuristics.py", line 400, in _precompile_config
      binary = triton.compile(*args, **kwargs)
    File "/opt/venv/triton/compiler/compiler.py", line 70, in hash
      key = self.attrs.hash()
            ^^^^^^^^^^^^^^^
    AttributeError: 'dict' object has no attribute 'hash'
triton-toolchain:
  - "RuntimeError: Cannot find ptxas"
  - "/tmp/tmpk2/cuda_utils.c:1:10: fatal error: cuda.h: No such file or directory"
  - "CalledProcessError: Command '['/usr/bin/gcc', '/tmp/tmpk2/main.c', '-I/opt/venv/triton/include']' returned non-zero exit status 1."
gpu-too-old:
  - "RuntimeError: FlashAttention only supports Ampere GPUs or newer."
triton-resources:
  - "ptxas error   : Entry function 'blur' uses too much shared data (0x18000 bytes, 0xc000 max)"
  - "OutOfResources: out of resource: shared memory, Required: 196608, Hardware limit: 166912."
compile-unsupported:
  - "RuntimeError: Dynamo is not supported on Python 3.12+"
torch-headers-mismatch:
  - "csrc/nms.cu:4:10: fatal error: THC/THC.h: No such file or directory"
ffmpeg-mismatch:
  - "torchvision/csrc/io/decoder/stream.cpp:68:42: error: 'AVCodecContext' has no member named 'channels'"
  - "RuntimeError: Could not load libtorchcodec."
build-tool-missing:
  - "RuntimeError: Ninja is required to load C++ extensions"
  - |
    /bin/sh: 1: unzip: not found
    The command '/bin/sh -c unzip libtorch.zip' returned a non-zero code: 127
dev-package-missing:
  - "The headers or library files could not be found for jpeg,"
cuda-not-linked:
  - "fuser.cpp:(.text+0x1c): undefined reference to `nvrtcCompileProgram'"
  - "/usr/bin/ld: cannot find -lcudart"
extension-without-cuda:
  - |
    UserWarning: The installed version of bitsandbytes was compiled without GPU support.
  - "WARNING[XFORMERS]: xFormers can't load C++/CUDA extensions. xFormers was built for:"
  - "RuntimeError: Not compiled with GPU support"
  - |
    WARNING[XFORMERS]: xFormers can't load C++/CUDA extensions.
    NotImplementedError: No operator found for `memory_efficient_attention_backward`
cudnn-failed:
  - "RuntimeError: FIND was unable to find an engine to execute this computation"
nvml-unsupported:
  - "pynvml.NVMLError_NotSupported: Not Supported"
cuda-after-fork:
  - "RuntimeError: Cannot re-initialize CUDA in forked subprocess."
cuda-ipc-unsupported:
  - "RuntimeError: CUDA error: operation not supported"
  - |
    handle = storage._share_cuda_()
    RuntimeError: CUDA error: operation not supported
half-on-cpu:
  - "RuntimeError: \"slow_conv2d_cpu\" not implemented for 'Half'"
numpy-disabled:
  - "RuntimeError: PyTorch was compiled without NumPy support"
model-file-damaged:
  - "RuntimeError: PytorchStreamReader failed reading zip archive: failed finding central directory"
  - |
    could not read detector.pt: invalid load key, 'v'.
model-format:
  - "what():  PytorchStreamReader failed locating file constants.pkl: file not found"
  - |
    RuntimeError: Error(s) in loading state_dict for Detector:
weights-only:
  - "_pickle.UnpicklingError: Weights only load failed."
dependency-too-new:
  - "SyntaxError: future feature annotations is not defined"
  - |
    File "/usr/local/lib/python3.6/dist-packages/timm/layers.py", line 12
        if (size := len(shape)) > 2:
    SyntaxError: invalid syntax
  - |
    Collecting pillow==9.5.0
    KeyError: '__version__'
python-too-new:
  - "AttributeError: module 'pkgutil' has no attribute 'ImpImporter'"
torch-too-old:
  - "AttributeError: module 'torch' has no attribute 'float8_e4m3fn'"
torch-too-new:
  - "ModuleNotFoundError: No module named 'torch._six'"
dependency-mismatch:
  - "AttributeError: module 'numpy' has no attribute 'bool'."
  - "TypeError: Descriptors cannot be created directly."
  - "ImportError: cannot import name 'ExportedProgram' from 'torch._export' (/opt/venv/torch/_export/__init__.py)"
  - "TypeError: load() missing 1 required positional argument: 'Loader'"
  - |
    File "/opt/venv/lib/python3.8/site-packages/flows/normal.py", line 9, in cdf
      return torch.special.ndtr(x)
    AttributeError: module 'torch.special' has no attribute 'ndtr'
  - |
    AttributeError: 'tensorrt.tensorrt.Builder' object has no attribute 'max_workspace_size'
  - |
    /opt/venv/lib/python3.6/site-packages/flows/normal.py in <module>
    ----> 3 CDF = torch.special
    
    AttributeError: module 'torch' has no attribute 'special'
  - |
    AttributeError: 'Settings' object has no attribute 'model_dump'
dependency-conflict:
  - "ERROR: Cannot install timm and torch==1.10.0 because these package versions have conflicting dependencies."
dependency-build-failed:
  - "numpyos.c:18:10: fatal error: xlocale.h: No such file or directory"
  - |
    subprocess.CalledProcessError: Command '['python3', '-m', 'pip', 'wheel', '--no-deps', 'Cython>=0.29']' returned non-zero exit status 1.
invalid-version:
  - "packaging.version.InvalidVersion: Invalid version: '0.23ubuntu1'"
system-python:
  - "error: externally-managed-environment"
openblas-threads:
  - "OpenBLAS Warning : Detect OpenMP Loop and this application may hang."
extension-not-built:
  - "ModuleNotFoundError: No module named 'mmcv._ext'"
  - |
    No module named 'pointops._C'
cuda-init-failed:
  - "RuntimeError: CUDA driver initialization failed, you might not have a CUDA gpu."
x86-only-source:
  - "c++: error: unrecognized command-line option '-mavx2'"
pip-too-old:
  - "no such option: --break-system-packages"
l4t-package-in-container:
  - |
    Preparing to unpack .../nvidia-l4t-core_35.4.1_arm64.deb ...
    /var/lib/dpkg/tmp.ci/preinst: line 40: /proc/device-tree/compatible: No such file or directory
container-command-missing:
  - "unable to start container process: exec: \"python\": executable file not found in $PATH: unknown."
container-device-missing:
  - "error gathering device information while adding custom device \"/dev/nvhost-gpu\": no such file or directory."
cuda-toolkit-mixed:
  - "Found two conflicting CUDA installs:"
opencv-mixed:
  - "AttributeError: module 'cv2.dnn' has no attribute 'DictValue'"
engine-mismatch:
  - "[TRT] [E] 6: The engine plan file is not compatible with this version of TensorRT"
  - |
    AttributeError: 'NoneType' object has no attribute 'create_execution_context'
kernel-assertion:
  - |
    RuntimeError: CUDA error: device-side assert triggered
  - |
    Loss.cu:250: nll_loss_forward: block: [0,0,0], thread: [3,0,0] Assertion `t >= 0 && t < n_classes` failed.
runtime-cpu-only:
  - |
    Available providers: CPUExecutionProvider. Falling back to it.
  - |
    ValueError: This CTranslate2 package was not compiled with CUDA support
  - |
    ValueError: Specified provider 'TensorrtExecutionProvider' is unavailable.
  - |
    UserWarning: Specified provider 'CUDAExecutionProvider' is not in available provider names.
  - |
    cv2.error: OpenCV(4.8.0) private.cuda.hpp:106: error: (-216:No CUDA support) in function 'throw_no_cuda'
  - |
    [ WARN:0@1.5] setUpNet DNN module was not built with CUDA backend; switching to CPU
  - |
    warning: not compiled with GPU offload support, --gpu-layers option will be ignored
  - |
    AttributeError: module 'cv2.cuda' has no attribute 'resize'
  - |
    ValueError: lidar_ops was built without CUDA support
cpu-fallback:
  - |
    [W:onnxruntime:Default] Failed to create CUDAExecutionProvider.
  - |
    W tensorflow/core/common_runtime/gpu/gpu_device.cc:1960] Cannot dlopen some GPU libraries. Skipping registering GPU devices...
  - |
    WARNING:jax._src.xla_bridge:No GPU/TPU found, falling back to CPU.
  - |
    level=INFO source=gpu.go:386 msg="no compatible GPUs were discovered"
  - |
    [tracker] CUDA is not available, so we are using the CPU
unsupported-operator:
  - |
    [8] No importer registered for op: Swirl
  - |
    [TRT] [E] 3: getPluginCreator could not find plugin: Swirl version: 1
  - |
    [ONNXRuntimeError] : 9 : NOT_IMPLEMENTED : Could not find an implementation for ConvInteger(10) node with name 'stem'
cuda-compiler-broken:
  - |
    CMake Error at CMakeLists.txt:4 (message):
      Compiling the CUDA compiler identification source file
cmake-package-missing:
  - |
    CMake Error at CMakeLists.txt:4 (message):
      Could NOT find TensorRT (missing: TensorRT_LIBRARY)
library-not-found:
  - |
    /usr/bin/ld: cannot find -lyaml-cpp: No such file or directory
library-not-linked:
  - |
    /lib/libz.so.1: error adding symbols: DSO missing from command line
  - |
    camera.cpp:(.text+0x40): undefined reference to `cv::Mat::Mat()'
  - |
    /usr/bin/ld: app.o: undefined reference to symbol 'deflate'
    /usr/bin/ld: /lib/libz.so.1: error adding symbols: DSO missing from command line
duplicate-symbol:
  - |
    b.c:(.bss+0x0): multiple definition of `counter'; a.o:(.bss+0x0): first defined here
not-position-independent:
  - |
    /usr/bin/ld: libmaps.a(grid.o): relocation R_AARCH64_ADR_PREL_PG_HI21 against symbol `cells' which may bind externally can not be used when making a shared object; recompile with -fPIC
