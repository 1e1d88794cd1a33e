# Every platform and mode goes through these stages; `farm build --dry-run` prints the arguments.
# There is no syntax line, so that BuildKit pulls nothing but the base images.

ARG BASE_IMAGE
ARG HOST_IMAGE=scratch
# "x86" in cross mode. With "none" the x86 stages are never built and /opt/host is empty.
ARG HOST=none
ARG CACHER_IMAGE=scratch
ARG CACHER_PLATFORM=linux/arm64
# "online" for a package that may download, or with a remote compiler cache.
ARG NETWORK=offline
# The stage that `container-launched` starts from.
ARG CONTAINER=container

# Not plain scratch: BuildKit's cache takes a copy from scratch for an earlier copy from a context.
FROM scratch AS empty-folder
WORKDIR /empty
FROM scratch AS nothing
COPY --from=empty-folder /empty/ /

# Named contexts replace these when there is something to put in them.
FROM nothing AS keys
FROM nothing AS python
FROM nothing AS host-python
FROM nothing AS pip
FROM nothing AS source
FROM nothing AS installer
FROM nothing AS torch
FROM nothing AS dependencies
FROM nothing AS packages
FROM nothing AS large-requirements
FROM nothing AS small-requirements
FROM nothing AS libtorch
FROM nothing AS files
FROM nothing AS release
FROM nothing AS recipe
FROM nothing AS saved-cache

FROM nothing AS base-none
FROM nothing AS tools-none
FROM --platform=linux/amd64 ${HOST_IMAGE} AS base-x86

FROM scratch AS apt-scripts
COPY scripts/apt-install scripts/make-bytecode scripts/x86-runtime.sh /
COPY --from=keys / /keys/

FROM scratch AS pip-scripts
COPY --chmod=755 scripts/pip-install scripts/host-python scripts/x86-runtime.sh /

FROM scratch AS tool-scripts
COPY --chmod=755 scripts/use-host-tools scripts/x86-runtime.sh /


# x86 builds of the compilers and tools in the toolchain stage.
FROM base-x86 AS tools-x86
ARG HOST_PACKAGES
ARG HOST_REPOSITORIES
ARG DEBIAN_COMPONENTS
RUN --mount=from=apt-scripts,target=/opt/farm --mount=type=secret,id=ca \
    --mount=type=secret,id=apt \
    APT_REPOSITORIES="$HOST_REPOSITORIES" sh /opt/farm/apt-install $HOST_PACKAGES
COPY --from=host-python / /opt/python/
ARG FARM_PYTHON
ARG HOST_PIP_PACKAGES
RUN --mount=from=pip-scripts,target=/opt/farm --mount=from=pip,target=/opt/pip \
    --mount=type=secret,id=ca --mount=type=secret,id=pip \
    PATH=/opt/python/bin:$PATH /opt/farm/pip-install python$FARM_PYTHON /opt/tools $HOST_PIP_PACKAGES


# One ccache for every image. Ubuntu's leave nvcc uncached before 24.04.
FROM --platform=${CACHER_PLATFORM} ${CACHER_IMAGE} AS ccache
ARG CACHER_VERSION
RUN --mount=source=scripts/apt-install,target=/opt/farm/apt-install \
    --mount=source=scripts/x86-runtime.sh,target=/opt/farm/x86-runtime.sh \
    --mount=source=scripts/bundle-ccache,target=/opt/farm/bundle-ccache --mount=type=secret,id=ca \
    sh /opt/farm/apt-install "ccache=$CACHER_VERSION-*" patchelf && sh /opt/farm/bundle-ccache


FROM base-${HOST} AS host-base
FROM tools-${HOST} AS host-tools


# What a freshly flashed board has, as far as PyTorch is concerned.
FROM --platform=linux/arm64 ${BASE_IMAGE} AS stock
ARG APT_REPOSITORIES
ARG DEBIAN_COMPONENTS
ARG STOCK_PACKAGES
RUN --mount=from=apt-scripts,target=/opt/farm --mount=type=secret,id=ca \
    --mount=type=secret,id=apt --mount=from=host-base,target=/opt/host \
    sh /opt/farm/apt-install $STOCK_PACKAGES
RUN --mount=from=apt-scripts,target=/opt/farm --mount=from=host-tools,target=/opt/host \
    sh /opt/farm/make-bytecode


FROM stock AS toolchain
ARG BUILD_PACKAGES
RUN --mount=from=apt-scripts,target=/opt/farm --mount=type=secret,id=ca \
    --mount=type=secret,id=apt --mount=from=host-base,target=/opt/host \
    sh /opt/farm/apt-install $BUILD_PACKAGES
COPY --from=python / /opt/python/
ARG FARM_PYTHON
RUN --mount=source=scripts/make-venv,target=/opt/farm/make-venv \
    --mount=source=scripts/host_generators.py,target=/opt/farm/host_generators.py \
    sh /opt/farm/make-venv
ARG PIP_TOOLS
ARG PIP_PACKAGES
ARG PRIVATE_BLAS
RUN --mount=from=pip-scripts,target=/opt/farm --mount=from=pip,target=/opt/pip \
    --mount=type=secret,id=ca --mount=type=secret,id=pip --mount=from=host-tools,target=/opt/host \
    install='/opt/farm/pip-install /opt/venv/bin/python' && \
    $install /opt/tools $PIP_TOOLS && $install /opt/private-blas $PRIVATE_BLAS && \
    $install /opt/venv/lib/python$FARM_PYTHON/site-packages $PIP_PACKAGES


FROM stock AS stock-python
COPY --from=python / /opt/python/

# Exporting this one file makes the stock system, and the x86 side that goes with it.
FROM scratch AS stock-ready
COPY --from=stock-python /etc/passwd /

# Each set of wheels is installed apart, at host speed, and is mounted or becomes a layer.
FROM stock-python AS unpacker-none
FROM tools-x86 AS unpacker-x86
FROM unpacker-${HOST} AS unpacker
COPY scripts/install-wheels /
COPY --from=installer / /opt/pip/
ARG FARM_PYTHON
ARG PIP_FLAGS
ENV FARM_PYTHON=$FARM_PYTHON FARM_PIP_FLAGS=$PIP_FLAGS

FROM unpacker AS torch-layer
RUN --mount=from=torch,target=/wheels sh /install-wheels
FROM unpacker AS dependencies-layer
RUN --mount=from=dependencies,target=/wheels sh /install-wheels
FROM unpacker AS packages-layer
RUN --mount=from=packages,target=/wheels sh /install-wheels
FROM unpacker AS large-requirements-layer
RUN --mount=from=large-requirements,target=/wheels sh /install-wheels
FROM unpacker AS small-requirements-layer
RUN --mount=from=small-requirements,target=/wheels sh /install-wheels
FROM unpacker AS libtorch-layer
RUN --mount=from=libtorch,target=/archive mkdir -p /layer/opt && \
    find /archive -type f -exec tar --no-same-owner -xf {} -C /layer/opt \;


# The toolchain, ready for its mode. After the proof, every RUN must mount the host tools.
FROM toolchain AS builder
# What one package needs beyond torch's image.
ARG ADDED_PACKAGES
RUN --mount=from=apt-scripts,target=/opt/farm --mount=type=secret,id=ca \
    --mount=type=secret,id=apt --mount=from=host-base,target=/opt/host \
    sh /opt/farm/apt-install $ADDED_PACKAGES
COPY --from=ccache /opt/ccache /opt/ccache
COPY --from=tool-scripts / /opt/farm/
COPY --chmod=755 scripts/prove-toolchain scripts/canary scripts/host-python scripts/launch-* /opt/farm/
COPY scripts/canary-sources /opt/farm/canary-sources
ARG CC
ARG CXX
ARG CUDACXX
ARG CANARY_GPU
ARG HOST_PROGRAMS
ENV CC=$CC CXX=$CXX LC_ALL=C.UTF-8 \
    PATH=/opt/venv/bin:/opt/ccache/bin:/opt/tools/cmake/data/bin:/opt/tools/bin:/usr/local/cuda/bin:$PATH \
    CCACHE_DEPEND=1 CCACHE_COMPILERCHECK=content CCACHE_NOHASHDIR=1 \
    CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime,pch_defines,time_macros
RUN --mount=from=host-tools,target=/opt/host /opt/farm/prove-toolchain


FROM scratch AS toolchain-facts
COPY --from=builder /opt/toolchain.txt /


FROM builder AS compiler
ENV CMAKE_C_COMPILER_LAUNCHER=/opt/farm/launch-compiler \
    CMAKE_CXX_COMPILER_LAUNCHER=/opt/farm/launch-compiler \
    CMAKE_CUDA_COMPILER_LAUNCHER=/opt/farm/launch-heavy \
    CMAKE_CXX_LINKER_LAUNCHER=/opt/farm/launch-heavy \
    CCACHE_DIR=/cache/ccache CCACHE_TEMPDIR=/tmp/ccache CCACHE_MAXSIZE=20G \
    CCACHE_STATSLOG=/tmp/ccache.log CCACHE_EXTRAFILES=/opt/compilers.txt
# The board's CPU is also a quarter quicker to emulate than QEMU's default.
ARG QEMU_CPU
ARG CACHE_ID
# A new value runs this step again. --no-cache would erase the compiler cache too.
ARG ATTEMPT
# Torch's source is copied into a tree that stays on the builder: see steps/tree.py.
ARG TREE=none
ARG SOURCE=/build/src
WORKDIR $SOURCE

# These two differ only in --network, which takes no argument.
# ccache remembers the hashes of headers only if its temporary folder is not on an overlay.
FROM compiler AS compile-offline
RUN --network=none \
    --mount=from=host-tools,target=/opt/host --mount=source=steps,target=/opt/steps \
    --mount=from=recipe,target=/recipe --mount=from=torch-layer,source=/layer,target=/layers/torch \
    --mount=from=dependencies-layer,source=/layer,target=/layers/dependencies \
    --mount=from=libtorch-layer,source=/layer,target=/layers/libtorch \
    --mount=type=cache,id=$CACHE_ID-$TREE,target=/build,sharing=private \
    --mount=from=source,target=$SOURCE,rw --mount=type=cache,id=$CACHE_ID,target=/cache \
    --mount=type=secret,id=run,required=true --mount=type=tmpfs,target=/tmp/ccache \
    /opt/farm/host-python -B /opt/steps/build.py

FROM compiler AS compile-online
RUN --mount=from=host-tools,target=/opt/host --mount=source=steps,target=/opt/steps \
    --mount=from=recipe,target=/recipe --mount=from=torch-layer,source=/layer,target=/layers/torch \
    --mount=from=dependencies-layer,source=/layer,target=/layers/dependencies \
    --mount=from=libtorch-layer,source=/layer,target=/layers/libtorch \
    --mount=type=cache,id=$CACHE_ID-$TREE,target=/build,sharing=private \
    --mount=from=source,target=$SOURCE,rw --mount=type=cache,id=$CACHE_ID,target=/cache \
    --mount=type=secret,id=run,required=true --mount=type=tmpfs,target=/tmp/ccache \
    /opt/farm/host-python -B /opt/steps/build.py

FROM compile-${NETWORK} AS compile


FROM scratch AS compiled
COPY --from=compile /out/ /


FROM stock AS import
# QEMU's default CPU has every extension, and would run code that the board cannot.
ARG QEMU_CPU
RUN --mount=source=scripts/import-check,target=/opt/import-check \
    --mount=source=steps,target=/opt/steps \
    --mount=from=compile,source=/opt/venv,target=/opt/venv \
    --mount=from=toolchain,source=/opt/python,target=/opt/python \
    --mount=from=toolchain,source=/usr/lib/python3/dist-packages,target=/opt/system-packages \
    --mount=from=toolchain,source=/usr/local,target=/opt/toolkits \
    --mount=from=compile,source=/out,target=/out \
    cp -r /out /imported && sh /opt/import-check /imported {}


FROM scratch AS artifacts
COPY --from=import /imported/ /


# `farm image`. What changes most often comes last.
FROM stock-python AS container
ARG RUN_PACKAGES
RUN --mount=from=apt-scripts,target=/opt/farm --mount=type=secret,id=ca \
    --mount=type=secret,id=apt --mount=from=host-base,target=/opt/host \
    sh /opt/farm/apt-install $RUN_PACKAGES
# For apt, in the images that are built from this one.
COPY --from=keys / /opt/farm/keys/
ARG FARM_PYTHON
ARG VENV_OPTIONS
RUN PATH=/opt/python/bin:$PATH python$FARM_PYTHON -m venv --without-pip $VENV_OPTIONS /opt/venv
COPY --from=torch-layer /layer/ /
COPY --from=libtorch-layer /layer/ /
COPY --from=dependencies-layer /layer/ /
COPY --from=packages-layer /layer/ /
COPY --from=large-requirements-layer /layer/ /
COPY --from=files / /opt/release/files/
COPY --from=small-requirements-layer /layer/ /
COPY --from=release / /opt/release/
# Without NVIDIA_VISIBLE_DEVICES, NVIDIA's runtime mounts nothing.
ENV PATH=/opt/venv/bin:/opt/release/programs/bin:$PATH VIRTUAL_ENV=/opt/venv LANG=C.UTF-8 \
    FARM_RELEASE=/opt/release FARM_FILES=/opt/release/files \
    NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=all
CMD ["python"]

# On JetPack 4 the runtime mounts the board's CUDA and cuDNN too, but only if it is asked.
FROM container AS container-mounted
ENV NVIDIA_REQUIRE_JETPACK=csv-mounts=all
CMD ["python"]

FROM container AS container-dev
ENV PATH=$PATH:/usr/local/cuda/bin CMAKE_PREFIX_PATH=/opt/libtorch
CMD ["python"]

# For an environment that has `env` or `setup`.
FROM ${CONTAINER} AS container-launched
ENTRYPOINT ["/opt/release/run"]
CMD ["python"]


# The import needs the stub of CUDA's driver, and nothing else of a toolchain.
FROM stock AS driver-stub
ARG STUB_PACKAGES
RUN --mount=from=apt-scripts,target=/opt/farm --mount=type=secret,id=ca \
    --mount=type=secret,id=apt --mount=from=host-base,target=/opt/host \
    sh /opt/farm/apt-install $STUB_PACKAGES

FROM container AS import-packages
ARG MODULES
ARG QEMU_CPU
ARG ATTEMPT
RUN --mount=source=scripts/import-check,target=/opt/import-check \
    --mount=source=steps,target=/opt/steps \
    --mount=from=driver-stub,source=/usr/local,target=/opt/toolkits \
    mkdir /imported && sh /opt/import-check /imported "$MODULES"

FROM scratch AS imported
COPY --from=import-packages /imported/ /


# A torch wheel that was given is imported, and its libtorch is packed meanwhile.
FROM unpacker AS libtorch-packer
RUN --mount=from=torch,target=/wheels --mount=source=steps,target=/opt/steps mkdir /out && \
    PATH=/opt/python/bin:$PATH LC_ALL=C.UTF-8 \
    python$FARM_PYTHON -B /opt/steps/libtorch.py /wheels/*.whl /out

FROM imported AS given-torch
COPY --from=libtorch-packer /out/ /


# `farm emulator up`: a stock board with sshd and, on x86, the host-speed compilers.
FROM stock AS board
RUN --mount=from=apt-scripts,target=/opt/farm --mount=type=secret,id=ca \
    --mount=type=secret,id=apt --mount=from=host-base,target=/opt/host \
    sh /opt/farm/apt-install openssh-server && rm /etc/ssh/ssh_host_* && \
    useradd --create-home --shell /bin/bash --password '*' nvidia
COPY --from=host-tools / /opt/host/
COPY --from=tool-scripts / /opt/farm/
RUN CC=gcc /opt/farm/use-host-tools
COPY --chmod=755 scripts/start-board /opt/farm/
CMD ["/opt/farm/start-board"]


FROM --platform=linux/arm64 ${BASE_IMAGE} AS measure
ARG ATTEMPT
# An old QEMU lacks this CPU or crashes in ldconfig. Here that shows in seconds.
ARG QEMU_CPU
RUN --mount=source=scripts/measure-builder,target=/measure ldconfig && sh /measure >/resources.json

FROM scratch AS resources
COPY --from=measure /resources.json /


FROM --platform=linux/arm64 ${BASE_IMAGE} AS exchange
ARG CACHE_ID
ARG ATTEMPT
RUN --mount=source=scripts/exchange-cache,target=/exchange --mount=from=saved-cache,target=/saved \
    --mount=type=cache,id=$CACHE_ID,target=/cache sh /exchange

FROM scratch AS cache
COPY --from=exchange /out/ /
