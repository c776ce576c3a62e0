PYTHON ?= python3
BIN := .venv/bin
PACKAGES := cli deploy evaluation flows media model runtime storage tasks

.PHONY: demo install check test test-slow

demo: .venv/installed
	$(BIN)/ultracker demo --force

install: .venv/installed

check: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	@# mypy needs the folders under their import names.
	@mkdir -p build/types/ultracker
	@for name in $(PACKAGES); do ln -sfn ../../../$$name build/types/ultracker/$$name; done
	$(BIN)/mypy

test: .venv/installed-dev
	$(BIN)/pytest -m "not slow"

test-slow: .venv/installed-dev
	$(BIN)/pytest -m slow

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev,dask,decord,onnx,traca]"
	@touch $@ .venv/installed
