PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
NEWEST ?= $(shell for python in $$(ls $(HOME)/.pyenv/versions/3.*/bin/python3 2>/dev/null) $(PYTHON); \
	do echo $$($$python --version) $$python; done | sort -V | tail -1 | cut -d' ' -f3)
STORE_TESTS := tests/test_stores.py tests/test_faults.py tests/test_run.py tests/test_docs.py

TOOLS := build/cluster-tools

.PHONY: demo test test-cluster test-newest lint bench pins

demo: $(READY)
	$(BIN)/ccal demo

test: $(READY)
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2

# A real Kubernetes API server, Dask operator and S3 server, on loopback. Needs micromamba.
test-cluster: $(READY) $(TOOLS)/.ready
	PATH="$(CURDIR)/$(TOOLS)/bin:$$PATH" $(BIN)/pytest tests/cluster/test_cluster.py

# The tests that touch stores, on the newest Python here and so on the newest zarr.
test-newest: build/newest/.ready
	build/newest/bin/pytest -n 2 $(STORE_TESTS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	for name in commands evidence limit structure whole_run reading simulation joint scale; do \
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

build/newest/.ready: pyproject.toml requirements.txt
	$(NEWEST) -m venv build/newest
	grep -Eiv '^(zarr|numcodecs)=' requirements.txt > build/newest/pins.txt
	build/newest/bin/pip install --quiet --constraint build/newest/pins.txt --editable . \
		hypothesis pytest pytest-xdist
	touch $@

$(TOOLS)/.ready: tests/cluster/tools.txt
	micromamba create --quiet --yes --prefix $(CURDIR)/$(TOOLS) --override-channels \
		--channel conda-forge --file $<
	touch $@
