PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test bench lock set-up-run set-up-test

run: set-up-run
	@exec $(BIN)/summons up $(ARGS)

test: set-up-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest $(ARGS)

bench: set-up-test
	$(BIN)/python -m tests.bench $(ARGS)

# Needs uv. Pins that still fit are kept, unless ARGS=--upgrade.
lock:
	uv pip compile pyproject.toml --extra dev --python-version 3.11 --python-platform linux \
		--no-header --no-annotate --quiet --output-file requirements.lock $(ARGS)

set-up-run set-up-test: set-up-%:
	@PYTHON="$(PYTHON)" deploy/set-up $*
