# `make demo` and `make test` need only Python 3.15, git and make. The Node tests need Node 26.

PYTHON = python3
WORKERS = 4
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: demo test check-python check-node
demo: .venv/demo
	@echo 'Ten callers typecheck this repository at once:'
	@for caller in 1 2 3 4 5 6 7 8 9 10; do .venv/bin/single-flight run --reuse --fresh -- mypy src/single_flight --cache-dir=/dev/null & done; wait
	@echo 'And an eleventh:'
	@.venv/bin/single-flight run --reuse -- mypy src/single_flight --cache-dir=/dev/null

test: check-node .venv/dev
	.venv/bin/pytest -n $(WORKERS) --dist worksteal

check-python:
	@$(firstword $(wildcard .venv/bin/python) $(PYTHON)) -c 'import sys; sys.version_info >= (3, 15) or sys.exit("single-flight needs Python 3.15, but %s is %s. Install 3.15, delete any .venv, and run: make %s PYTHON=python3.15" % (sys.executable, sys.version.split()[0], "$(or $(MAKECMDGOALS),demo)"))'

check-node:
	@! command -v node >/dev/null || [ "$$(node -p 'parseInt(process.versions.node)')" -ge 26 ] || \
	  { echo "The tests need Node 26, but node is $$(node --version). Put Node 26 first on PATH." >&2; exit 1; }

.venv/bin/uv: | check-python
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --disable-pip-version-check uv

.venv/demo: Makefile pyproject.toml .venv/bin/uv
	.venv/bin/uv pip install --quiet --python .venv --editable . mypy pytest types-psutil
	@touch $@

.venv/dev: pyproject.toml .venv/bin/uv
	.venv/bin/uv pip install --quiet --python .venv --editable '.[dev]'
	@touch $@
