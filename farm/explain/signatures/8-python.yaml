# Python packages that do not fit the board's Python, its torch or each other.

- code: dependency-too-new
  match:
    - 'future feature annotations is not defined'
    - 'TypeError: (?:''(?:type|ABCMeta)'' object is not subscriptable|unsupported operand type\(s\) for \|: ''(?:type|_\w*Alias|\w*Meta)'' and)'
    - 'cannot import name ''\w+'' from ''typing''|module ''(?:typing|functools|importlib\.resources)'' has no attribute'
    - 'cannot import name ''(?:Literal|Protocol|Final|TypedDict|OrderedDict|nullcontext|cached_property)''\s*$'
    - 'No module named ''(?:importlib\.(?:metadata|resources)|zoneinfo|contextvars|dataclasses)''|unexpected keyword argument ''capture_output'
  cause: &newer-python A package or script needs a newer Python than this one. `setup.py install` and an old pip take the newest release without checking.
  fix: &older-package Upgrade pip and install an older release of the package in the traceback first, such as "pillow<9" on Python 3.6. Or move to a newer Python with `farm build --target T --python V`.

- code: dependency-too-new
  role: fallback
  match: ['^SyntaxError: invalid syntax']
  needs: ['(?:-packages|easy_install-\w+|pip-(?:build|install)-\w+)/\S+'', line \d+\s*$']
  unless: ['\basync\b']
  cause: *newer-python
  fix: *older-package

- code: dependency-too-new
  match: ['KeyError: ''__version__''']
  needs: ['pillow']
  cause: This Pillow's setup.py does not run on this Python.
  fix: Install a Pillow that supports it, such as "pillow<9" on Python 3.6 or "pillow>=11" on 3.13.

- code: python-too-new
  match:
    - 'No module named ''(?:distutils|imp)''|module ''pkgutil'' has no attribute ''ImpImporter'
    - 'module ''collections'' has no attribute ''[A-Z]|cannot import name ''\w+'' from ''collections'''
  cause: A package uses a part of Python's library that this Python has dropped, or that Ubuntu ships apart.
  fix: Upgrade pip, setuptools and the package in the traceback. Before Python 3.12, distutils is in apt's python3-distutils.

- code: torch-too-old
  match:
    - 'module ''torch(?:\.(?:amp|cuda\.amp|backends|fx|library|compiler|nn|nn\.functional|serialization|utils\._pytree|_dynamo))?'' has no attribute ''(?:compile|compiler|xpu|mps|amp|autocast|GradScaler|wrap|inference_mode|float8_\w+|float4_\w+|uint(?:16|32|64)|bfloat16|accelerator|get_default_device|register_\w+|custom_op|impl_abstract|is_compiling|is_dynamo_compiling|scaled_dot_product_attention|RMSNorm|SiLU|Hardswish|Mish|attention|add_safe_globals|safe_globals|fx|linalg|library)'''
    - 'No module named ''torch\.(?:fx|ao|amp|_dynamo|_inductor|_custom_ops|_subclasses|library|compiler|export|func|profiler|nn\.attention|utils\._pytree|distributed\.(?:tensor|device_mesh))\b'
    - '(?:requires?|need) (?:users to upgrade )?(?:Py)?Torch ?(?:>=|to at least|version >=) ?v?[\d.]+(?: in order| or|,? but (?:found|got))|PyTorch >= ?[\d.]+ is required but found'
    - 'Unsupported ONNX opset version|infer_schema\(func\): Parameter \w+ has unsupported type'
    - 'unexpected keyword argument ''(?:weights_only|enable_gqa)''|''weights_only'' is an invalid keyword'
  cause: A package uses something that came with a later PyTorch than the one installed.
  fix: Install an older release of the package in the traceback, or build a newer torch with `farm build --target T --torch V`. `farm targets` lists what the board can take.

- code: torch-too-new
  match:
    - 'No module named ''(?:torch\._six|torchvision\.(?:transforms\.functional_tensor|models\.utils))''|from ''torch\._six'''
    - 'module ''torchaudio'' has no attribute ''(?:\w+_audio_backends?|AudioMetaData|info)''|''Upsample'' object has no attribute ''recompute_scale_factor'
  cause: A package or a pickled model was made for an older torch, torchvision or torchaudio, and uses something that has since changed.
  fix: Upgrade the package in the traceback, or build the release that it names with `farm build --target T --torch V`.

- code: dependency-mismatch
  match:
    - 'module ''(?P<package>numpy)'' has no attribute ''(?:bool|int|float|object|str|complex|long|typeDict|float_|dtypes|exceptions)'''
    - 'No module named ''(?P<package>numpy)\.(?:_core|typing|exceptions)'
    - '(?:cannot import name ''\w+'' from|module) ''(?P<package>PIL|huggingface_hub|transformers|diffusers|accelerate|peft|typing_extensions|packaging|importlib_metadata|google\.protobuf|ml_dtypes|markupsafe|pydantic|scipy|sympy|timm)(?:\.[\w.]+)?''(?: has no attribute| \(|\s*$)'
    - 'cannot import name ''(?P<package>PILLOW)_VERSION'
    - 'Error: (?P<package>[\w-]+)[<>=]\S+ is required for a normal functioning'
    - 'error: (?P<package>[\w-]+) \S+ is installed but \S+ is required by'
  cause: The installed {package} is not a release that the package or file which uses it was made for.
  fix: Install the release of it that the other package asks for, or upgrade both. `pip check` lists what disagrees.

- code: dependency-mismatch
  role: fallback
  match: ['AttributeError: ''(?:FieldInfo|ModelField)'' object has no attribute|PydanticImportError|has no attribute ''model_(?:dump|validate|fields)\w*''']
  cause: A package was written for Pydantic 1 and has 2, or the reverse.
  fix: Upgrade the package in the traceback, or install the Pydantic that it asks for. `pip check` lists what disagrees.

- code: dependency-mismatch
  match: ['Descriptors can ?not be created directly']
  cause: protobuf 4 or later refuses code that an older protoc generated.
  fix: Run `pip install "protobuf<3.21"`, or upgrade the package in the traceback.

- code: dependency-mismatch
  role: fallback
  match:
    - 'ImportError: cannot import name ''\w+'' from ''(?P<package>torch|torchvision|torchaudio)\.[\w.]+'' \(/'
    - 'Error: No module named ''(?P<package>torch|torchvision|torchaudio)\.(?:[a-z]|_[a-z]{2})[\w.]*''\s*$'
  cause: A package imports something that the installed {package} does not have, so it was written for another release, most often a later one.
  fix: &matching-release Install the release of the package in the traceback that goes with this {package}, or build another with `farm build --target T --torch V`.

- code: source-tree-import
  role: fallback
  match: ['module ''(?P<package>torch|torchvision)'' has no attribute ''(?-i:version|nn|Tensor|tensor|cuda|_C|device|load|ops|transforms|models)''', 'module ''(?P<package>torch|torchvision|torchaudio|tensorrt|numpy|cv2|onnx|onnxruntime)'' has no attribute ''__version__''']
  cause: What Python imported as {package} is not the whole package. A file or folder of that name hides it, or only part of it was installed or mounted.
  fix: Print its `__path__`. Rename what hides it or run from another folder; otherwise delete that folder and install it again.

- code: dependency-mismatch
  role: fallback
  match:
    - 'AttributeError\W+module ''(?P<package>torch|torchvision|torchaudio)(?:\.[\w.]+)?'' has no attribute'
    - 'ImportError: cannot import name ''\w+'' from ''(?P<package>torch|torchvision|torchaudio)'' \(/'
  # In a script of one's own, the name is as likely misspelled.
  needs: ['-packages/\S+'', line \d+.*\n.*\n(?:.*[~\x5e]\s*\n)?^(?:Attribute|Import)Error: |-packages/\S+\.py in <module>']
  cause: A package uses a name that the installed {package} does not have, so it was written for another release, most often a later one.
  fix: *matching-release

- code: extension-not-built
  role: fallback
  match:
    - '(?:Error: |^)No module named ''(?P<package>\w+)\.(?-i:_C|_ext)'''
    - 'cannot import name ''(?-i:_C|_ext)'' from (?:partially initialized module )?''(?P<package>\w+)'
  cause: Python found {package} without its compiled part. It runs inside the source folder, or that part was not built, or was built for another Python.
  fix: Run from another folder. Otherwise install {package} again with this Python and --no-build-isolation, and read the build's output.

- code: dependency-mismatch
  role: fallback
  match: ['AttributeError: (?:module ''tensorrt''|''tensorrt[\w.]+'' object) has no attribute']
  cause: The code was written for another release of TensorRT, whose Python interface lost much in 8 and in 10. Each JetPack has its own.
  fix: Compare `tensorrt.__version__` with what the package in the traceback supports, and take the release of that package which fits.

- code: dependency-mismatch
  match: ['load\(\) missing 1 required positional argument: ''Loader']
  cause: PyYAML 6 dropped a call that this source makes.
  fix: Run `pip install "pyyaml<6"`.

- code: opencv-mixed
  match:
    - 'module ''cv2[\w.]*'' has no attribute ''(?:DictValue|gapi\w*|_registerMatType|mat_wrapper)'
    - 'cannot import name ''_registerMatType|recursion is detected during loading of ''cv2'
  cause: Two OpenCVs are installed over each other, most often pip's opencv-python over JetPack's or the image's own.
  fix: Uninstall every opencv package that `pip list` shows, and keep or reinstall only one.

- code: dependency-conflict
  match:
    - 'ResolutionImpossible|The conflict is caused by:|package versions have conflicting dependencies|pkg_resources\.(?:Contextual)?VersionConflict'
  cause: &conflict The requirements contradict each other. On a Jetson a package often pins another torch or NumPy than the board's.
  fix: &loosen Loosen the pin that the message names, or install that package with --no-deps. Look for a constraints file in PIP_CONSTRAINT too.

- code: dependency-conflict
  match: ['No solution found when resolving']
  unless: ['not found in|no versions? of|has no wheels|does not satisfy|was found on']
  cause: *conflict
  fix: *loosen

- code: dependency-build-failed
  match: ['fatal error: xlocale\.h|Building NumPy requires Cython|Running cythonize failed|No module named ''skbuild''']
  cause: pip is compiling a dependency from source, because it is too old to take the aarch64 wheel or that release has none, and the build lacks something.
  fix: Run `python3 -m pip install --upgrade pip setuptools wheel "cython<3"`, and ask for a release that has a wheel, such as numpy==1.19.4 on Python 3.6.

- code: dependency-build-failed
  role: fallback
  match: ['CalledProcessError: Command .*''pip'',.* ''wheel'', .*''(?P<package>[a-z][\w.-]*)[\w.<>=!~, ]*''\]'' returned non-zero']
  cause: A package that is compiled from source needs {package} to build, and fetching or compiling that failed.
  fix: Upgrade pip, so that it takes aarch64 wheels. Or install {package} first, and then the package with --no-build-isolation.

- code: invalid-version
  match: ['InvalidVersion: Invalid version|error: invalid-installed-package']
  cause: A version string does not follow PEP 440, and this pip, setuptools or packaging refuses it. Ubuntu's own packages and some Jetson wheels have such versions.
  fix: Use a virtual environment without the system's packages, or install "setuptools<66" and "pip<24.1". For a build of your own, correct its BUILD_VERSION.

- code: pip-too-old
  match:
    - 'no such option: --(?:no-build-isolation|break-system-packages|use-pep517|config-settings|root-user-action)'
    - 'Successfully (?:built|installed) UNKNOWN\b|but metadata has ''unknown''|editable mode currently requires a setup'
  cause: The system's pip or setuptools is too old for this package or option.
  fix: Run `python3 -m pip install --upgrade pip setuptools wheel`, best in a virtual environment.

- code: system-python
  match: ['error: externally-managed-environment', 'It is a distutils installed project|error: uninstall-(?:distutils-installed-package|no-record-file)']
  cause: pip will not change what apt installed in the system's Python.
  fix: Use a virtual environment, made with `--system-site-packages` to keep JetPack's TensorRT and OpenCV.

- code: rclpy-python-mismatch
  match: ['No module named ''rclpy\._rclpy(?:_pybind11)?''']
  cause: ROS's rclpy is compiled for one version of Python, and the Python that ran is another.
  fix: Use the Python that ROS was built for, which is 3.8 for Foxy, 3.10 for Humble and 3.12 for Jazzy. Leave any conda environment. If your torch is for another Python, use `farm build --target T --python V`.

- code: ros-not-sourced
  role: fallback
  match: ['(?:(?:ModuleNotFound|Import)Error: |^)No module named ''rclpy''\s*$']
  cause: The Python that ran cannot see rclpy. ROS's setup script was not sourced, or ROS 2 is not installed there.
  fix: Source /opt/ros/DISTRO/setup.bash first. A service does not read ~/.bashrc, so list that script under `setup` in the inventory.

# The log must show a script that colcon installed, or `ros2 run` or `ros2 launch` losing a node.
# A frame in a virtual environment or in conda shows that the node did get that Python.
- code: colcon-shebang
  role: fallback
  match: ['(?:(?:ModuleNotFound|Import)Error: |^)No module named ''(?P<module>torch|torchvision|torchaudio|ultralytics)''\s*$']
  needs: ['File ''(?:.*/)?install/(?:[\w-]+/)?lib/\w+/[\w.-]+'', line \d|\[ros2run\]: Process exited|process has died \[pid \d+, .*(?:--ros-args|/install/(?:[\w-]+/)?lib/)']
  unless: ['File ''.*/(?:\.?v?env|envs/[^/]+|\.virtualenvs/[^/]+|(?:ana|mini)(?:conda|forge)\d*)/(?:bin|lib)/']
  cause: A ROS 2 node started with a Python that has no {module}. colcon writes its own Python into a node's first line, so the node does not get the environment that is active.
  fix: Put `executable = /usr/bin/env python3` under `[build_scripts]` in the package's setup.cfg. Delete its folders in build and install, and build it without --symlink-install. Then start it through `~/farm-torch/current/run`, or in another environment that has {module}.

- code: python-package-missing
  role: fallback
  match: ['(?:(?:ModuleNotFound|Import)Error: |^)No module named ''?(?P<module>tensorrt|cv2|vpi)(?:_libs|_bindings)?''?\s*$']
  cause: The Python that ran has no {module}. JetPack installs it with apt, and only for the system's own Python.
  fix: Install nvidia-jetpack and use that Python, in a virtual environment made with `--system-site-packages`.

# pip must not be used in a release, so the general fix does not apply there.
- code: python-package-missing
  role: fallback
  match: ['ModuleNotFoundError: No module named ''(?P<module>[a-z]\w*)''\s*$']
  needs: ['File ''.*/releases/farm-[^/]+/(?:env|files)/']
  cause: The release that ran has no module {module}.
  fix: Add its package to your requirements, then validate and install again. If it comes from apt or ROS, check `system_site_packages` and `setup` in the inventory.

- code: python-package-missing
  role: fallback
  match:
    - '(?:(?:ModuleNotFound|Import)Error: |^)No module named ''?(?P<module>yaml|typing_extensions|numpy|sympy|setuptools|wheel|pip|packaging|Cython|PIL|scipy|pandas|tqdm|psutil|pybind11|onnx\w*|pycuda|transformers|flash_attn|torch|torchvision|torchaudio|torch2trt|torch_tensorrt|torch_(?:scatter|sparse|cluster)|ultralytics|matplotlib|requests|six|future|jinja2|networkx|fsspec|filelock|mpmath|einops|sklearn|importlib_metadata|astunparse|optree|accelerate|safetensors|timm|seaborn|traitlets|xformers|numba)''?\s*$'
    - 'Error: (?:Module|Package) ''?(?P<module>[\w-]+)''? is not installed'
    - 'ImportError: .*requires the (?P<module>[\w-]+) library but it was not found'
    - 'Missing build dependency: Unable to ''import (?P<module>\w+)'
    - 'PackageNotFoundError: (?:No package metadata was found for )?(?P<module>[\w-]+)\s*$'
  cause: The Python that ran has no {module}. It may be installed for another Python or user, or hidden by pip's build isolation.
  fix: Install it with that same interpreter's `-m pip`, and build extensions with --no-build-isolation.

# Only where it ended the step: many builds look for a program and go on without it.
- code: build-tool-missing
  role: fallback
  match: ['\b(?:ba|da)?sh: (?:(?:line )?\d+: )?(?P<program>[\w.+-]+): (?:command )?not found']
  needs: ['(?:non-zero code|exit code|exit status):? 127\b|\] Error 127\b']
  cause: "{program} is not installed where the step ran, or is not on PATH there."
  fix: Install it before that step. `apt-file search bin/{program}` names its package.
