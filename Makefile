PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint system-tools

demo: .venv/installed
	@$(BIN)/octo-code demo

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "octo-code needs Python 3.11 or newer: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@touch $@

include tests/tools.mk benchmarks/targets.mk

test: lint system-tools .tools/github-openapi.json .tools/js/installed .tools/gitea/bin/gitea
	$(BIN)/pytest -n auto $(ARGS)

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
