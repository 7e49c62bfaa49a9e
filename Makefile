# Every target sets up what it needs in .venv. It takes Python 3.11 or newer, and a C compiler.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile -c constraints.txt
# Compiles what has changed. CFLAGS and POCKETRON_CHECK_BOUNDS=1 change how.
BUILD := $(BIN)/python setup.py --quiet build_ext --inplace
# Installing skips the bytecode, to be quick, so Python has to keep what it compiles later.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: build run demo test quick lint servers floors image chaos bench accuracy pins

run: build  ## serve; for options, make run ARGS="--port 9000"
	$(BIN)/pocketron serve $(ARGS)

build: .venv/has-service  ## compile the modules that have changed
	$(BUILD)

demo: build  ## serve, and stream a data set in
	$(BIN)/python -m pocketron.cli.demo $(ARGS)

test: .venv/has-test
	$(BUILD)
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

floors: build  ## the quick tests, on the oldest libraries that pyproject.toml allows
	$(PIP) uv
	$(BIN)/uv pip compile pyproject.toml --quiet --resolution lowest-direct --no-header --no-annotate \
		--extra plot --extra kafka --extra sklearn --output-file .venv/floors.txt
	$(PYTHON) -m venv --clear .venv/floors
	$(BIN)/uv pip install --quiet --python .venv/floors --constraint .venv/floors.txt --editable ".[test]"
	.venv/floors/bin/pytest -n 2 --dist loadfile -m "not slow" $(ARGS)

image: .venv/has-test  ## build the Dockerfile with no engine, and serve from it; needs root, buildah and debootstrap
	$(BIN)/python -m tests.deployment.image $(ARGS)

chaos: .venv/has-test  ## 1,000 faults each on one Redis, a cluster and Sentinel; needs redis-server
	$(BUILD)
	$(BIN)/python -m tests.faults.chaos $(ARGS)

bench: .venv/has-bench  ## speed beside the peers; needs redis-server and wrk; DATA adds real data
	$(BUILD)
	$(BIN)/python -m benchmarks.speed $(if $(DATA),--data "$(DATA)") $(ARGS)

accuracy: .venv/has-bench  ## errors beside the peers; DATA is the folder of data sets
	$(BUILD)
	$(BIN)/python -m benchmarks.published "$(DATA)"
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
	@echo "Installing into .venv and compiling; the first time takes a minute or two."
	$(PIP) cython setuptools
	$(PIP) --no-build-isolation --editable "$(if $(filter service,$*),.,.[$*])"
	@touch $@
