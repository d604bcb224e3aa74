PYTHON ?= python3
VENV ?= .venv

.PHONY: demo test lint

demo: $(VENV)/.installed
	$(VENV)/bin/engine build --task nto --demo

test: $(VENV)/.installed-test
	$(VENV)/bin/pytest -q -n auto --dist loadgroup

lint: $(VENV)/.installed-lint
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/sqlfluff lint --processes 0 --disable-progress-bar sql

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(VENV)/bin/pip install --quiet --editable '.[$*]'
	touch $@
