PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark

demo: .venv/with-demo .venv/kernels
	$(BIN)/notelake demo

test: .venv/with-dev .venv/kernels
	$(BIN)/pytest -q --numprocesses 2 --dist loadgroup --no-loadscope-reorder

lint: .venv/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

benchmark: .venv/with-dev .venv/kernels
	$(BIN)/python benchmarks/build_speed.py "$(NOTELAKE_CORPORA)"

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/with-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	@touch $@

# numba notices a change to a kernel's own file, but not to what it uses from other files.
.venv/kernels: $(shell grep -rl 'jit import' --include='*.py' support music catalog features inference) \
		music/piece.py features/epc/contract.py | $(BIN)/python
	@find support music catalog features inference -name '*.nb[ic]' -delete
	@touch $@
