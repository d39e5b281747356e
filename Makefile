PYTHON ?= python3
# `make run TORCH=gpu` keeps PyPI's torch, which on Linux is a CUDA build of several GB.
TORCH ?= cpu
CPU_TORCH = torch==2.13.0+cpu
BIN = .venv/bin
# Small tests gain more from a process per core than from threads.
PYTEST = OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: run test test-all lint peers

run: .venv/installed
	$(BIN)/nightcast run

test: lint
	$(PYTEST) -m "not slow"

test-all: test
	$(PYTEST) -m slow

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

peers: .venv-peers/installed

.venv/installed: pyproject.toml | .venv/has-torch
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | .venv/has-torch
	$(BIN)/pip install --quiet --editable ".[dev,chronos,dask,s3]"
	touch $@ .venv/installed

.venv-peers/installed: benchmarks/peers.txt | .venv-peers/has-torch
	.venv-peers/bin/pip install --quiet --requirement $<
	touch $@

.venv/has-torch .venv-peers/has-torch:
	test -x $(@D)/bin/pip || $(PYTHON) -m venv $(@D)
ifeq ($(TORCH)-$(shell uname -s),cpu-Linux)
	$(@D)/bin/pip install --quiet $(CPU_TORCH) 2>/dev/null || \
		$(@D)/bin/pip install --quiet $(CPU_TORCH) --index-url https://download.pytorch.org/whl/cpu
endif
	touch $@
