.PHONY: bench chaos real-model

bench: .venv/installed
	@$(BIN)/python -m benchmarks.bench $(ARGS)

chaos: .venv/installed
	@$(BIN)/python -m benchmarks.chaos $(ARGS)

real-model: .venv/installed
	@$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt gguf huggingface-hub
	@$(BIN)/python -m benchmarks.real_model $(ARGS)
