PYTHON ?= python3
BIN := .venv/bin
EDITOR_DIR := handlers/features/loops/editor

.PHONY: try demo test before-tests lint lint-python lint-editor system-tools

try: .venv/installed
	@$(BIN)/octo-code demo --console

demo: .venv/installed
	@$(BIN)/octo-code demo

.venv/installed: pyproject.toml constraints.txt $(wildcard $(EDITOR_DIR)/package-lock.json $(EDITOR_DIR)/src/*)
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "octo-code needs Python 3.11 or newer: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install $(PIP_OPTIONS) --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@touch $@

include tests/tools.mk benchmarks/targets.mk

# Side by side, since much of it waits for downloads. Each target's output is printed in one piece.
SIDE_BY_SIDE := --jobs --no-print-directory $(if $(filter output-sync,$(.FEATURES)),--output-sync=target)

test:
	@$(MAKE) $(SIDE_BY_SIDE) before-tests PIP_OPTIONS=--no-compile
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

before-tests: lint .venv/bytecode system-tools .tools/github-openapi.json .tools/js/installed .tools/gitea/bin/gitea .tools/jvm/installed

# Once, and not in each worker and sandbox. Collecting also saves pytest's rewritten tests and plugins.
# The run itself reports a test that can't be collected.
.venv/bytecode: .venv/installed
	@env -u PYTHONDONTWRITEBYTECODE $(BIN)/pytest --collect-only >/dev/null 2>&1 || true
	@$(BIN)/python -m compileall -qq -x node_modules .venv/lib bot handlers prompts || true
	@touch $@

$(EDITOR_DIR)/node_modules/.package-lock.json: $(EDITOR_DIR)/package-lock.json
	@cd $(EDITOR_DIR) && npm ci --silent || echo "Could not install TypeScript with npm; the editor's types will not be checked."

lint: lint-python lint-editor

lint-python: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-editor: $(EDITOR_DIR)/node_modules/.package-lock.json
	cd $(EDITOR_DIR) && if [ -x node_modules/.bin/tsc ]; then npm run --silent check; fi
