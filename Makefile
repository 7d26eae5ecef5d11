PYTHON ?= python3
BIN := .venv/bin
EDITOR_DIR := handlers/features/loops/editor

.PHONY: try demo test lint system-tools

try: .venv/installed
	@$(BIN)/octo-code demo --console

demo: .venv/installed
	@$(BIN)/octo-code demo

.venv/installed: pyproject.toml constraints.txt $(wildcard $(EDITOR_DIR)/package-lock.json $(EDITOR_DIR)/src/*)
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "octo-code needs Python 3.11 or newer: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@touch $@

include tests/tools.mk benchmarks/targets.mk

test: lint system-tools .tools/github-openapi.json .tools/js/installed .tools/gitea/bin/gitea .tools/jvm/installed
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

$(EDITOR_DIR)/node_modules/.package-lock.json: $(EDITOR_DIR)/package-lock.json
	@cd $(EDITOR_DIR) && npm ci --silent || echo "Could not install TypeScript with npm; the editor's types will not be checked."

lint: .venv/installed $(EDITOR_DIR)/node_modules/.package-lock.json
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	cd $(EDITOR_DIR) && if [ -x node_modules/.bin/tsc ]; then npm run --silent check; fi
