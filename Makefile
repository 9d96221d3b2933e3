PYTHON ?= python3
CORES ?= 2
BIN := .venv/bin
INSTALLED := .venv/installed
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses $(CORES) --dist loadfile

# Many tests start a process, and each would otherwise compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: examples test test-long coverage lint docs

examples: $(INSTALLED)
	$(BIN)/snakemake --cores $(CORES)

test: $(INSTALLED)
	$(PYTEST) -m "not long"

test-long: $(INSTALLED)
	$(PYTEST) -m long

coverage: $(INSTALLED)
	$(PYTEST) --cov

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: $(INSTALLED)
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning docs site

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev,bayes]'
	touch $@
