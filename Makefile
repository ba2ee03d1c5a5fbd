BIN := .venv/bin

.PHONY: setup demo demo-llm test test-llama

setup:
	scripts/setup.sh

demo: setup
	$(BIN)/plasticity demo

STUDY := examples/local-model/tickets.toml
OUT := runs/demo-llm

# A real language model learns on this machine, with no key. It downloads about 1 GB.
demo-llm:
	scripts/setup.sh --local-model
	$(BIN)/python -m scripts.demo_llm $(STUDY) $(OUT)

test:
	scripts/setup.sh --dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2

# Slow, and downloads a small model.
test-llama:
	scripts/setup.sh --dev
	scripts/setup.sh --local-model
	$(BIN)/pytest -m optional
