PYTHON ?= python3
SERVE := .venv
DEV := .venv-dev

.PHONY: serve test lint

# Options go in ARGS, as in: make serve ARGS="--port 8000"
serve: $(SERVE)/.installed
	$(SERVE)/bin/relground serve $(ARGS)

# Two files at a time, each on one of torch's threads.
test: $(DEV)/.installed
	OMP_NUM_THREADS=1 $(DEV)/bin/pytest -n 2 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: $(DEV)/.installed
	$(DEV)/bin/ruff check .
	$(DEV)/bin/ruff format --check .
	$(DEV)/bin/mypy
	$(DEV)/bin/lint-imports

$(SERVE)/.installed: pyproject.toml
	$(PYTHON) -m venv $(SERVE)
	$(SERVE)/bin/pip install --quiet -e .
	touch $@

$(DEV)/.installed: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(DEV)
	$(DEV)/bin/pip install --quiet -r requirements-dev.txt
	touch $@
