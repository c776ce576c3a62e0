PYTHON ?= python$(file < .python-version)
BIN := .venv/bin
PACKAGES := cli deploy evaluation flows jobs media model runtime storage tasks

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

test-slow: .venv/installed-dev .venv/vot/installed
	$(BIN)/pytest -m slow

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev,dask,decord,onnx,traca]"
	$(BIN)/pip install --quiet --no-deps datumaro==1.13.12
	@touch $@ .venv/installed

# The tests' outside checker lives apart, as its OpenCV would replace ours. From 0.8 on, its
# supervised loop fails with any TraX tracker; attributee 0.1.10 fails on import.
.venv/vot/installed: | $(BIN)/pip
	$(PYTHON) -m venv .venv/vot
	.venv/vot/bin/pip install --quiet vot-toolkit==0.7.4 attributee==0.1.9
	@touch $@
