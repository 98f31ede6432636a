# For linux/amd64 and linux/arm64. The build context is the repository's root:
#   docker build --file deploy/Dockerfile --tag streamrec .
# LiteRT and ONNX Runtime have no build for Python 3.15.
FROM python:3.14-slim AS build
RUN pip install --no-cache-dir uv
WORKDIR /source
COPY . .
RUN UV_PROJECT_ENVIRONMENT=/opt/streamrec uv sync --locked --no-dev --no-editable --no-cache

FROM python:3.14-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl libgl1 libglib2.0-0 tzdata \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --home-dir /data --no-create-home streamrec \
    && install -d -o streamrec -g streamrec -m 700 /data \
    && install -o streamrec -g streamrec -m 600 /dev/null /data/streamrec.toml
COPY --from=build /opt/streamrec /opt/streamrec
ENV PATH=/opt/streamrec/bin:$PATH \
    STREAMREC_CONFIG=/data/streamrec.toml \
    STREAMREC_DB=/data/faces.db \
    STREAMREC_MODELS_DIR=/data/models \
    STREAMREC_HOST=0.0.0.0 \
    STREAMREC_PORT=8620
USER streamrec
WORKDIR /data
VOLUME /data
EXPOSE 8620
# The certificate is self-signed by default, and `tls = false` selects HTTP.
HEALTHCHECK --interval=30s --timeout=15s --start-period=120s \
    CMD curl -fsk -m 5 --noproxy '*' "https://127.0.0.1:$STREAMREC_PORT/healthz" \
    || curl -fs -m 5 --noproxy '*' "http://127.0.0.1:$STREAMREC_PORT/healthz" || exit 1
ENTRYPOINT ["streamrec"]
CMD ["serve"]
