PYTHON ?= python3
VENV := .venv
READY := $(VENV)/.ready
# Compiled first, or under PYTHONDONTWRITEBYTECODE each command of a test would compile the source again.
PYTEST := $(VENV)/bin/python -m compileall -q src/layoutloop tasks flows && \
	OMP_NUM_THREADS=1 $(VENV)/bin/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)

.PHONY: setup run test test-slow test-all lint

setup: $(READY)

# On a machine without a GPU, `make setup TORCH=cpu` leaves out the CUDA packages.
$(READY): pyproject.toml constraints.txt
	test -x $(VENV)/bin/python || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --constraint constraints.txt uv
	$(VENV)/bin/python -P src/layoutloop/installing.py pip install --python $(VENV)/bin/python --compile-bytecode \
		--constraint constraints.txt $(if $(TORCH),--torch-backend $(TORCH)) --editable '.[dev]'
	touch $@

# DVC needs a git repository, which an unpacked archive lacks.
run: setup
	test -e .git || git init --quiet
	$(VENV)/bin/layoutloop run

test: setup
	$(PYTEST)

test-slow: setup
	$(PYTEST) -m slow

test-all: setup
	$(PYTEST) -m ''

lint: setup
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
