PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
DATABASE_TESTS := $(addprefix tests/,workspace criteria rubrics judging annotation training exchange apter_site/api)
PRETTIER := node_modules/.bin/prettier

.PHONY: run test lint format update-constraints test-browser test-team test-packaging test-fuzz

run: .venv/for-run
	$(BIN)/apter serve --port $(PORT)

# One thread for torch in each test process, since its idle threads would occupy the other process's core.
test: .venv/for-tests
	env -u DATABASE_URL -u REDIS_URL OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup --durations 10

lint: .venv/for-tests $(PRETTIER)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/djangofmt --check templates
	$(PRETTIER) --check static/css static/js
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/for-tests $(PRETTIER)
	$(BIN)/ruff check --fix --exit-zero .
	$(BIN)/ruff format .
	$(BIN)/djangofmt templates
	$(PRETTIER) --write static/css static/js

# Pins the newest versions that pyproject.toml allows, for every platform. Run .ci/run before you commit them.
update-constraints: .venv/for-tests
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 --upgrade --quiet \
		--no-annotate --custom-compile-command 'make update-constraints' --output-file constraints.txt

test-browser: .venv/for-tests
	env -u DATABASE_URL -u REDIS_URL $(BIN)/pytest -m browser

# Needs DATABASE_URL and REDIS_URL.
test-team: .venv/for-tests
	$(BIN)/pytest --numprocesses 2 --dist loadgroup -m "not fuzz and not browser and not team" $(DATABASE_TESTS)
	$(BIN)/pytest -m team

test-fuzz: .venv/for-tests
	env -u DATABASE_URL -u REDIS_URL $(BIN)/pytest -m fuzz

test-packaging: .venv/for-tests
	env -u DATABASE_URL -u REDIS_URL $(BIN)/pytest -m packaging

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("APTER needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/for-run: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install -c constraints.txt -e '.[local]'
	touch $@

.venv/for-tests: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install -c constraints.txt -e '.[local,dev]'
	touch $@ .venv/for-run

$(PRETTIER): package.json
	npm install --no-package-lock --no-audit --no-fund
	touch $@
