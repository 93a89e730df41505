# Each target does its own set-up, in .venv. Choose the interpreter with `make test PYTHON=python3.13`.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
COMPILED := $(wildcard graphrec_ext/*.pyx graphrec_ext/*.pxd graphrec_ext/kernels/*)

.PHONY: demo test lint sanitize clean

demo: $(VENV)/.built
	$(BIN)/graphrec demo

test: $(VENV)/.test
	$(BIN)/python -m pytest

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

sanitize: $(VENV)/.test
	.ci/sanitize $(BIN)/python

clean:
	rm -rf $(VENV) build dist *.egg-info graphrec_ext/*.so graphrec-demo

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.built: pyproject.toml setup.py $(COMPILED) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.test: pyproject.toml setup.py $(COMPILED) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[test,lint]'
	touch $@ $(VENV)/.built
