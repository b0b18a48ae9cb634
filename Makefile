PYTHON ?= python3
BIN := .venv/bin
FOLDERS := acquisition archive clinic drivers evaluation gui imaging protocols service simulators
export PIP_DISABLE_PIP_VERSION_CHECK := 1
# Or each of the tests' many processes compiles the source anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo gui test lint docs links

demo: .venv/installed
	rm -rf demo
	ROTASCAN_HOME=demo $(BIN)/rotascan learn-antennas --simulate --speed max
	ROTASCAN_HOME=demo $(BIN)/rotascan scan --simulate --speed max -o demo/scan.h5 \
		--phantom glandular-lesion \
		--patient-id DEMO-0001 --side left --cup 110 --operator "Demo Operator"
	$(BIN)/rotascan verify demo/scan.h5
	$(BIN)/python examples/section_radar_and_map.py demo/scan.h5 demo/image.png

gui: .venv/installed
	$(BIN)/rotascan --practice learn-antennas --simulate --status || \
		$(BIN)/rotascan --practice learn-antennas --simulate --speed max
	$(BIN)/rotascan-gui --simulate --speed 10 --phantom glandular-lesion --right-phantom glandular

test: .venv/installed-test
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd .links && ../$(BIN)/mypy --config-file ../pyproject.toml --cache-dir ../.mypy_cache
	cd .links && ../$(BIN)/lint-imports ../pyproject.toml --no-cache --no-logo

docs: .venv/installed-docs
	MERIT_DATA="$(realpath ../shared/data/merit)" NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict

# The package as it installs, for tools that read the source. Every other target renews it.
links:
	@rm -rf .links && mkdir -p .links/rotascan
	@ln -s $(addprefix ../../,$(FOLDERS) $(wildcard rotascan/[a-z]* rotascan/__*.py)) .links/rotascan

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python links
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# One extra of pyproject.toml: test, lint, docs, peers or benchmark.
.venv/installed-%: pyproject.toml | $(BIN)/python links
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
