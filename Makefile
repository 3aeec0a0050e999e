PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
DECLARED := pyproject.toml constraints.txt

.PHONY: demo test install lint docs reference examples bench constraints

demo: .venv/core.stamp
	$(BIN)/gatewright run examples/demo/gatewright.yaml

test: .venv/all.stamp .venv/test.stamp
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

install: .venv/all.stamp

lint: .venv/all.stamp .venv/test.stamp .venv/lint.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/all.stamp
	$(BIN)/gatewright docs

reference: .venv/all.stamp
	$(BIN)/python docs/write_reference.py

# A suite is a YAML file with a dataset. The static lane needs no key and calls nothing.
examples: .venv/all.stamp
	suites=$$(grep -rlE '^dataset:' examples --include='*.yaml' --include='*.yml' --exclude-dir=node_modules) && \
	for suite in $$suites; do echo "$$suite"; $(BIN)/gatewright run "$$suite" --lane static || exit; done

bench: .venv/core.stamp
	benchmarks/run $(ARGS)

# One resolution for every platform and supported Python. Pins that still fit stay, unless ARGS=--upgrade.
constraints: .venv/pin.stamp
	$(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --all-extras \
		--group test --group lint --no-annotate --custom-compile-command "make constraints" \
		--output-file constraints.txt $(ARGS)

# pip learnt --group in 25.1, and a new environment may come with an older one.
.venv/pip.stamp:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check 'pip>=25.1'
	@touch $@

.venv/core.stamp: $(DECLARED) .venv/pip.stamp
	$(INSTALL) --editable .
	$(BIN)/python -m compileall -q src
	@touch $@

.venv/all.stamp: $(DECLARED) .venv/pip.stamp
	$(INSTALL) --editable '.[all]'
	$(BIN)/python -m compileall -q src
	@touch $@ .venv/core.stamp

# Any other stamp stands for the dependency group of that name.
.venv/%.stamp: $(DECLARED) .venv/pip.stamp
	$(INSTALL) --group $*
	@touch $@
