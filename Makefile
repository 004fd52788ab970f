VENV ?= .venv
BIN := $(VENV)/bin

PYTEST := pytest -n 2 --dist loadfile
TEST_TOOLS := pytest pytest-xdist hypothesis

.PHONY: demo test quick docs test-lowest test-newest test-install

demo: $(VENV)/robotics
	$(BIN)/sb3-goalgan train FetchPush-v4

test: $(VENV)/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/$(PYTEST)

quick: $(VENV)/dev
	$(BIN)/$(PYTEST) -m 'not slow'

docs: $(VENV)/dev
	$(BIN)/sphinx-build -W -q docs docs/_build

# Python 3.10, and the lowest version that pyproject.toml allows of each dependency. `robotics` would raise some.
test-lowest: $(VENV)/dev
	$(BIN)/uv venv --quiet --clear --python 3.10 $(VENV)-lowest
	$(BIN)/uv pip install --quiet --python $(VENV)-lowest --resolution lowest-direct --editable '.[mujoco,ray,onnx]'
	$(BIN)/uv pip install --quiet --python $(VENV)-lowest $(TEST_TOOLS)
	$(VENV)-lowest/bin/$(PYTEST)

# The newest MuJoCo, which `robotics` rules out.
test-newest:
	python3 -m venv --clear $(VENV)-newest
	$(VENV)-newest/bin/pip install --quiet torch==2.13.0 $(TEST_TOOLS) --editable '.[mujoco,onnx]'
	$(VENV)-newest/bin/$(PYTEST)

test-install:
	tests/install.sh

$(VENV)/base: pyproject.toml
	python3 -m venv $(VENV)
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/robotics: $(VENV)/base
	$(BIN)/pip install --quiet --editable '.[robotics]'
	touch $@

$(VENV)/dev: $(VENV)/base
	$(BIN)/pip install --quiet --editable '.[mujoco,robotics,ray,onnx,dev]'
	touch $@
