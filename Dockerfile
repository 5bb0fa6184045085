FROM python:3.13-slim

ENV PYTHONUNBUFFERED=1 \
    VOXSEEK_DATA=/data \
    VOXSEEK_HOST=0.0.0.0 \
    HF_HOME=/data/huggingface \
    NUMBA_CACHE_DIR=/data/kernels

WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY voxseek voxseek
COPY app app
COPY indexer indexer
COPY migrations migrations
RUN pip install --no-cache-dir . \
    && rm -rf build \
    && useradd --uid 10001 --create-home voxseek \
    && install --directory --owner voxseek --mode 700 /data

USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000

HEALTHCHECK --interval=10s --timeout=10s --start-period=180s \
    CMD ["python", "-c", "import httpx, os; httpx.get('http://127.0.0.1:%s/healthz' % os.getenv('VOXSEEK_PORT', '8000'), trust_env=False).raise_for_status()"]

ENTRYPOINT ["voxseek"]
CMD ["serve"]
