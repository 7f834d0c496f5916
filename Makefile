PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-all lint matrix bench schemas chart

demo: $(VENV)/.has-demo
	$(BIN)/mlflow-pseudo-odds demo

test: $(VENV)/.has-test
	$(BIN)/pytest -n auto --dist loadfile --ignore tests/heavy

# Also needs Chromium, Firefox and Java.
test-all: $(VENV)/.has-test-all
	$(BIN)/pytest -n auto --dist loadfile $(TESTS)

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

matrix: $(VENV)/.has-matrix
	PATH="$(abspath $(BIN)):$$PATH" nox $(SESSIONS)

bench: $(VENV)/.has-bench
	$(BIN)/python -m benchmarks $(SUITES)

schemas: $(VENV)/.has-demo
	$(BIN)/python -m mlflow_pseudo_odds.results.schemas

# The README's picture. Needs Chromium.
chart: $(VENV)/.has-test
	$(BIN)/python examples/credit.py
	chromium --headless $(if $(filter 0,$(shell id -u)),--no-sandbox) --hide-scrollbars \
		--window-size=900,655 --screenshot=docs/report.png build/credit/report.html

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# Each target installs the extra of its own name; the demo needs none.
$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.$(if $(filter demo,$*),,[$*])'
	@touch $@
