FROM python:3.11-slim

RUN useradd --create-home --uid 10001 pocketron && chmod 755 /home/pocketron
COPY pyproject.toml constraints.txt README.md LICENSE /src/
COPY service /src/service
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src

USER pocketron
WORKDIR /home/pocketron
# Any user can read the kernel here, and this one can compile it again for another kind of processor.
ENV NUMBA_CACHE_DIR=/home/pocketron/kernel
RUN ["python", "-c", "import pocketron.api.app, pocketron.learning.blend.entry_points"]

EXPOSE 8000
# Alive, not ready: while the store is away the service still predicts, and a restart would end that.
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["pocketron"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
