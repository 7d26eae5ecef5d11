.PHONY: bench chaos

bench: .venv/installed
	@$(BIN)/python -m benchmarks.bench $(ARGS)

chaos: .venv/installed
	@$(BIN)/python -m benchmarks.chaos $(ARGS)
