FROM python:3.13-slim

# Where the root is read-only, numba keeps its kernels under XDG_CACHE_HOME instead.
ENV PYTHONUNBUFFERED=1 \
    VOXSEEK_DATA=/data \
    VOXSEEK_HOST=0.0.0.0 \
    HF_HOME=/data/huggingface \
    NUMBA_CACHE_DIR=/var/cache/voxseek \
    XDG_CACHE_HOME=/data/.cache

WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY voxseek voxseek
COPY app app
COPY indexer indexer
COPY migrations migrations
# It installs this folder, which has no version to pin.
# hadolint ignore=DL3013
RUN pip install --no-cache-dir '.[s3]' \
    && rm -rf build \
    && useradd --uid 10001 --create-home voxseek \
    && install --directory --owner voxseek --mode 700 /data /var/cache/voxseek

USER 10001
WORKDIR /data
# Compiles the kernels for this processor. On another kind, they are compiled again at first use.
RUN ["voxseek", "demo"]
VOLUME /data
EXPOSE 8000

HEALTHCHECK --interval=10s --timeout=10s --start-period=180s \
    CMD ["python", "-c", "import httpx; from voxseek.settings import Settings; httpx.get(f'http://127.0.0.1:{Settings.load().port}/healthz', trust_env=False).raise_for_status()"]

ENTRYPOINT ["voxseek"]
CMD ["serve"]
