# Needs Python 3.11 or later and make. Everything else goes into .venv and .tools.
PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(CURDIR)/.tools/bin:$(PATH)
export VIRTUAL_ENV := $(CURDIR)/.venv

LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes \
	--no-header --no-annotate
NODE_PACKAGES := $(patsubst %/package.json,%/node_modules,$(wildcard tests/node/package.json))

.PHONY: demo example test bench wheel lock tools lint lint-style lint-format lint-types lint-layers lint-rego

demo: .venv/.run
	$(BIN)/stanchion demo $(ARGS)

example: .venv/.dev
	$(BIN)/python -m examples $(NAME) $(ARGS)

test: tools
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

lint: lint-style lint-format lint-types lint-layers lint-rego

lint-style: .venv/.dev
	$(BIN)/ruff check .

lint-format: .venv/.dev
	$(BIN)/ruff format --check .

lint-types: .venv/.dev
	$(BIN)/mypy

lint-layers: .venv/.dev
	$(BIN)/lint-imports --no-logo

lint-rego: .venv/.run .tools/.installed
	scripts/check_rego.sh

bench: .venv/.dev .tools/.installed
	scripts/system_tools.sh .tools/bin nginx wrk
	$(BIN)/python -m bench $(ARGS)

wheel: .venv/.build
	$(BIN)/hatchling build --target wheel

# Keeps the locked versions where it can. `make lock ARGS=--upgrade` moves to the newest.
lock: .venv/.build
	$(LOCK) $(ARGS) --group dev --group build pyproject.toml -o requirements/dev.txt
	$(LOCK) --constraints requirements/dev.txt pyproject.toml -o requirements/run.txt
	$(LOCK) --constraints requirements/dev.txt --group build -o requirements/build.txt
	$(BIN)/python scripts/conda_forge.py lock

tools: .venv/.dev .tools/.installed $(NODE_PACKAGES)
	scripts/system_tools.sh .tools/bin chromium promtool

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"Stanchion needs Python 3.11 or later. Try: make PYTHON=python3.13")'
	$(PYTHON) -m venv .venv

.venv/.build: requirements/build.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --require-hashes -r $<
	@touch $@

.venv/.run: requirements/run.txt pyproject.toml .venv/.build
	$(BIN)/uv pip install --quiet --require-hashes -r $<
	$(BIN)/uv pip install --quiet --no-deps --no-build-isolation --editable .
	@touch $@

.venv/.dev: requirements/dev.txt .venv/.run
	$(BIN)/uv pip install --quiet --require-hashes -r $<
	@touch $@

.tools/.installed: requirements/conda.txt .venv/.build
	$(BIN)/python scripts/conda_forge.py install .tools
	@touch $@

tests/node/node_modules: tests/node/package-lock.json .tools/.installed
	cd tests/node && npm ci --ignore-scripts --no-audit --no-fund
	@touch $@
