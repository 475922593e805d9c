PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test lint bench pins

demo: $(READY)
	$(BIN)/ccal demo

test: $(READY)
	$(BIN)/pytest -n 2

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	for name in evidence structure whole_run reading simulation joint; do \
		OPENBLAS_NUM_THREADS=1 $(BIN)/python -m benchmarks.$$name || exit; \
	done

# Pin the newest versions that pyproject.toml allows.
pins:
	$(PYTHON) -m venv --clear build/pins
	build/pins/bin/pip install --quiet '.[dev]'
	build/pins/bin/pip list --format freeze --exclude cosmic-calipers --exclude pip \
		--exclude setuptools > requirements.txt

$(READY): pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.txt --editable '.[dev]'
	touch $@
