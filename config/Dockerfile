# From the root of the checkout:
#   docker build -f config/Dockerfile -t unmask .
#   docker build -f config/Dockerfile -t unmask:cuda --build-arg EXTRAS=cluster,gpu .
FROM python:3.11-slim-bookworm AS build
# The gpu extra brings the CUDA libraries along, so the host needs only NVIDIA's driver and container toolkit.
ARG EXTRAS=cluster
ENV PATH=/opt/unmask/bin:$PATH
RUN python -m venv /opt/unmask
WORKDIR /source
COPY pyproject.toml README.md LICENSE NOTICE ./
COPY models models
COPY monitor monitor
COPY training training
COPY web web
# KubeRay's probes and autoscaler need Ray's agents.
# hadolint ignore=DL3013
RUN pip install --no-cache-dir ".[$EXTRAS]" 'ray[default]==2.61.0'

FROM python:3.11-slim-bookworm
# FFmpeg pulls SRT, and KubeRay probes with wget.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends ffmpeg wget && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home unmask && install -d -m 700 -o unmask /var/lib/unmask
COPY --from=build /opt/unmask /opt/unmask
# A container must listen on every interface. Publish its port on loopback, or behind a TLS proxy.
ENV PATH=/opt/unmask/bin:$PATH \
    UNMASK_DATA=/var/lib/unmask \
    UNMASK_HOST=0.0.0.0 \
    UNMASK_PLAIN_HTTP=true \
    RAY_USAGE_STATS_ENABLED=0 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001
# Mount a volume here. It holds the downloaded models, and alerts that the store could not take.
WORKDIR /home/unmask
EXPOSE 8080
CMD ["unmask", "serve"]
