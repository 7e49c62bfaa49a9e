FROM python:3.11-slim

RUN useradd --create-home --uid 10001 pocketron && chmod 755 /home/pocketron \
    && install -d -o pocketron -g 0 -m 770 /home/pocketron/pocketron-data
COPY pyproject.toml constraints.txt README.md LICENSE /src/
COPY service /src/service
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src[kafka]"

USER pocketron
WORKDIR /home/pocketron
# Any user can read the compiled learner, and this one can compile it again for another processor.
ENV NUMBA_CACHE_DIR=/home/pocketron/compiled
RUN ["python", "-c", "from pocketron import PocketPerceptron as P; [(m.learn_one({'a': n}, n > 0), m.predict_proba_one({'a': n})) for m in (P(), P(use='blend'), P(fields={'b': 'entity'})) for n in (-1, 1)]"]
# The default store.
VOLUME /home/pocketron/pocketron-data

EXPOSE 8000
# Alive, not ready: while the store is away the service still predicts, and a restart would end that.
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["pocketron"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
