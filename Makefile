VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test docs

demo: $(VENV)/base
	$(BIN)/sb3-goalgan train point-spiral-ddpg --threads 1

test: $(VENV)/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 --dist loadfile

docs: $(VENV)/dev
	$(BIN)/sphinx-build -W -q docs docs/_build

$(VENV)/base: pyproject.toml
	python3 -m venv $(VENV)
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/dev: $(VENV)/base
	$(BIN)/pip install --quiet --editable '.[mujoco,robotics,ray,dev]'
	touch $@
