PYTHON ?= python3
BIN := .venv/bin
export PIP_DISABLE_PIP_VERSION_CHECK := 1

.PHONY: demo gui test lint

demo: .venv/installed
	rm -rf demo
	ROTASCAN_HOME=demo $(BIN)/rotascan scan --simulate --speed max -o demo/scan.h5 \
		--patient-id DEMO-0001 --side left --cup 110 --operator "Demo Operator"
	$(BIN)/rotascan verify demo/scan.h5
	$(BIN)/rotascan image demo/scan.h5 -o demo/image.png

gui: .venv/installed
	$(BIN)/rotascan-gui --simulate --speed 10 --right-phantom healthy

test: .venv/installed-test
	$(BIN)/pytest -n auto

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# One extra of pyproject.toml: test, lint, peers or benchmark.
.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
