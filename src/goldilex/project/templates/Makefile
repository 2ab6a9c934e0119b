# Any Python 3 can install uv, which then selects the version in .python-version.
PYTHON ?= python3
UV := $(or $(shell command -v uv),.uv/bin/uv)
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: run

run: .venv/ready
	@.venv/bin/goldilex check
	.venv/bin/dvc repro
	@echo
	@.venv/bin/goldilex scores

.venv/ready: requirements.txt constraints.txt .python-version $(wildcard vendor/*.whl) | $(UV)
	$(UV) venv --quiet --allow-existing .venv
	$(UV) pip install --quiet --python .venv --compile-bytecode --reinstall-package goldilex \
		--requirement requirements.txt
	touch $@

.uv/bin/uv:
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet uv
