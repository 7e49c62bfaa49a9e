# Every target sets up what it needs in .venv. Python 3.11 or newer is all it takes.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile -c constraints.txt
# Installing skips the bytecode, to be quick, so Python has to keep what it compiles later.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run demo test quick lint servers floors image chaos bench accuracy pins

run: .venv/has-service  ## serve; for options, make run ARGS="--port 9000"
	$(BIN)/pocketron serve $(ARGS)

demo: .venv/has-service  ## serve, and stream a data set in
	$(BIN)/python -m pocketron.cli.demo $(ARGS)

test: .venv/has-test
	@# Compile the learner once, for all the tests.
	$(BIN)/python -c "import pocketron; pocketron.PocketPerceptron(use='blend').learn_one([1], 1)"
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

quick:  ## the tests that take under a minute together
	$(MAKE) test ARGS="-m 'not slow' $(ARGS)"

lint: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

servers: | $(BIN)/python  ## Valkey, Redis 8 and the oldest Redis that works, for the tests; needs micromamba
	micromamba create --quiet --yes --prefix ./.venv/servers/valkey --channel conda-forge valkey-server
	micromamba create --quiet --yes --prefix ./.venv/servers/redis-6.2 --channel conda-forge redis-server=6.2
	micromamba create --quiet --yes --prefix ./.venv/servers/redis-8 --channel conda-forge redis-server=8

floors: | $(BIN)/python  ## the quick tests, on the oldest libraries that pyproject.toml allows
	$(PIP) uv
	$(BIN)/uv pip compile pyproject.toml --quiet --resolution lowest-direct --no-header --no-annotate \
		--extra plot --extra kafka --extra sklearn --output-file .venv/floors.txt
	$(PYTHON) -m venv --clear .venv/floors
	$(BIN)/uv pip install --quiet --python .venv/floors --constraint .venv/floors.txt --editable ".[test]"
	NUMBA_CACHE_DIR=.venv/floors/compiled .venv/floors/bin/pytest -n 2 --dist loadfile -m "not slow" $(ARGS)

image: .venv/has-test  ## build the Dockerfile with no engine, and serve from it; needs root and buildah
	$(BIN)/python -m tests.deployment.image $(ARGS)

chaos: .venv/has-test  ## 1,000 faults each on one Redis, a cluster and Sentinel; needs redis-server
	$(BIN)/python -m tests.faults.chaos $(ARGS)

bench: .venv/has-bench  ## speed beside the peers; needs redis-server and wrk; DATA adds real data
	$(BIN)/python -m benchmarks.speed $(if $(DATA),--data "$(DATA)") $(ARGS)

accuracy: .venv/has-bench  ## errors beside the peers; DATA is the folder of data sets
	$(BIN)/python -m benchmarks.accuracy "$(DATA)"
	$(BIN)/python -m benchmarks.robustness "$(DATA)"
	$(BIN)/python -m benchmarks.blend "$(DATA)"

pins: | $(BIN)/python  ## bring constraints.txt in step with pyproject.toml
	$(PIP) uv
	$(BIN)/uv pip compile pyproject.toml --quiet --universal --all-extras --python-version 3.11 \
		--no-header --no-annotate --output-file constraints.txt $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv; the first time takes a minute or two."
	$(PIP) --editable "$(if $(filter service,$*),.,.[$*])"
	@touch $@
