PYTHON ?= python3
BIN := .venv/bin
KERNEL_TESTS := $(wildcard tests/products/*/test_*.py) tests/models tests/test_bounds_check.py
export ORT_DISABLE_TELEMETRY := 1

.PHONY: demo test test-long test-bounds lint install

demo: install
	$(BIN)/inspector demo $(ARGS)

test: install
	$(BIN)/pytest -q -n 2 -m "not long" $(ARGS)

test-long: install
	$(BIN)/pytest -q -m long $(ARGS)

# numba's cache does not tell checked machine code from unchecked, so this has one of its own.
test-bounds: install
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(CURDIR)/.bounds_cache \
	  $(BIN)/pytest -q -n 2 $(KERNEL_TESTS) $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml deploy/constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint deploy/constraints.txt --editable ".[dev]"
	touch $@
