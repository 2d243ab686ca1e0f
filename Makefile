# Each target sets up what it needs in .venv. It takes Python 3.11 or later: make PYTHON=python3.12 demo
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test test-generic lint clean

demo: $(VENV)/.run
	$(BIN)/svmfleet demo

test: $(VENV)/.test
	$(BIN)/python -m pytest -q -n auto $(ARGS)

# The solver's tests again, compiled for the plainest processor of this family, which rounds differently.
test-generic: $(VENV)/.test
	NUMBA_CPU_NAME=generic $(BIN)/python -m pytest -q -n auto tests/core/solver tests/core/tasks \
		tests/core/test_models.py tests/svmfleet/estimators/test_machines.py $(ARGS)

lint: $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

clean:
	rm -rf $(VENV) build dist *.egg-info

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "svmfleet needs Python 3.11 or later: set PYTHON")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -e .
	@touch $@

$(VENV)/.test $(VENV)/.lint: $(VENV)/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -e ".[$*]"
	@touch $@
