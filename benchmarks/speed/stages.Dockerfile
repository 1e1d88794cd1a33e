# Appended to docker/Dockerfile, so that the product's own images are the ones measured.

FROM compiler AS configured
COPY --from=source / /build/src
RUN --mount=from=host-tools,target=/opt/host --mount=source=steps,target=/opt/steps \
    --mount=from=recipe,target=/recipe --mount=type=secret,id=run \
    /opt/farm/host-python -B /opt/steps/build.py || { tail -n 50 /cache/runs/*.log; false; }

FROM builder AS time-cross
ARG ATTEMPT
RUN --mount=from=configured,source=/build,target=/build --mount=from=sample,target=/sample \
    --mount=from=host-tools,target=/opt/host python3 /sample/sample.py cross

# Emulated mode's image, but for ccache, which is x86's here and so counts against cross mode.
FROM toolchain AS time-emulated
COPY --from=ccache /opt/ccache /opt/ccache
ARG ATTEMPT
RUN --mount=from=configured,source=/build,target=/build --mount=from=sample,target=/sample \
    python3 /sample/sample.py emulated

FROM tools-x86 AS time-bare
ARG ATTEMPT
RUN --mount=from=configured,source=/build,target=/build --mount=from=sample,target=/sample \
    --mount=from=toolchain,source=/usr/include,target=/arm64/usr/include \
    python3 /sample/sample.py bare

FROM scratch AS cross
COPY --from=time-cross /times.json /
FROM scratch AS emulated
COPY --from=time-emulated /times.json /
FROM scratch AS bare
COPY --from=time-bare /times.json /

FROM --platform=linux/arm64 ${BASE_IMAGE} AS plain-apt
ARG STOCK_PACKAGES
ARG BUILD_PACKAGES
RUN apt-get update && DEBIAN_FRONTEND=noninteractive \
    apt-get install -y --no-install-recommends $STOCK_PACKAGES $BUILD_PACKAGES
