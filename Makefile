# Every target builds what it needs, from Python 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -c constraints.txt

.PHONY: demo up test test-quick faults lint constraints docs reference

demo: .venv/.installed
	$(BIN)/fbetacut demo

up: .venv/.installed
	$(BIN)/fbetacut up

# One worker more than two cores, since these tests often wait for a schedule or a poll.
test: .venv/.installed-dev
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder

test-quick: .venv/.installed-dev
	$(BIN)/pytest -n 2 --dist loadfile -m "not servers and not faults"

faults: .venv/.installed-dev
	$(BIN)/pytest -n 2 --dist worksteal -m faults -rsP tests/faults

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.installed-dev
	$(BIN)/mkdocs build

reference: .venv/.installed-dev
	$(BIN)/python docs/write_reference.py

constraints: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[dev]'
	touch $@ .venv/.installed
