PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-gpu lint benchmark

demo: .venv/with-demo
	$(BIN)/notelake demo

test: .venv/with-dev
	$(BIN)/pytest -q --numprocesses 2 --dist loadgroup --no-loadscope-reorder

test-gpu: .venv/with-dev
	$(BIN)/pytest -q --confcutdir tests/gpu tests/gpu

lint: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

benchmark: .venv/with-dev
	$(BIN)/python benchmarks/build_speed.py "$(NOTELAKE_CORPORA)"

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	@touch $@
