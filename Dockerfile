ARG BASE=python:3.11-slim

FROM $BASE AS builder
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev
COPY pyproject.toml setup.py constraints.txt README.md LICENSE /src/
COPY service /src/service
RUN pip install --no-cache-dir --constraint /src/constraints.txt cython setuptools \
    && pip wheel --no-cache-dir --no-deps --no-build-isolation --wheel-dir /wheel /src

FROM $BASE
# OpenMP's runtime, which LightGBM loads.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home --uid 10001 pocketron && chmod 755 /home/pocketron \
    && install -d -o pocketron -g 0 -m 770 /home/pocketron/pocketron-data
COPY --from=builder /wheel /src/constraints.txt /src/
RUN pip install --no-cache-dir --constraint /src/constraints.txt "$(echo /src/*.whl)[kafka]"

USER pocketron
WORKDIR /home/pocketron
# The default store.
VOLUME /home/pocketron/pocketron-data

EXPOSE 8000
# Alive, not ready: while the store is away the service still predicts, and a restart would end that.
HEALTHCHECK --interval=10s --timeout=5s --start-period=20s \
    CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["pocketron"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
