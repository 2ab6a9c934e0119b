# Any Python 3 can install uv, which then selects the version in .python-version.
PYTHON ?= python3
UV := $(or $(shell command -v uv),.uv/bin/uv)
export PEERS ?= $(CURDIR)/.venv-peers
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: run test lint docs bench pins

# A downloaded zip has no Git repository, which DVC needs.
run: .venv/ready
	@git cat-file -e HEAD:./dvc.yaml 2>/dev/null || .venv/bin/goldilex init .
	@.venv/bin/goldilex check
	.venv/bin/dvc repro
	@echo
	@.venv/bin/goldilex scores

test: .venv/ready
	OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses auto --maxprocesses 4

lint: .venv/ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

docs: .venv/ready
	.venv/bin/python docs/generate_reference.py

bench: .venv/ready $(foreach peer,eole sockeye marian nlcodec,$(PEERS)/$(peer)/ready)
	.venv/bin/python -m benchmarks.peers $(ARGS)

# Each peer has its own environment, with the newest Python that it supports.
PEER_PYTHON := 3.15
$(PEERS)/eole/ready $(PEERS)/marian/ready: PEER_PYTHON := 3.12
$(PEERS)/%/ready: benchmarks/peers/requirements/%.txt | $(UV)
	$(UV) venv --quiet --allow-existing --python $(PEER_PYTHON) $(@D)
	$(UV) pip install --quiet --python $(@D) --requirement $< --overrides $<
	touch $@

.venv/ready: pyproject.toml constraints.txt .python-version | $(UV)
	$(UV) venv --quiet --allow-existing .venv
	$(UV) pip install --quiet --python .venv --compile-bytecode --constraint constraints.txt \
		--editable '.[export,serve,ja,ko,tensorboard,test,lint]'
	touch $@

pins: | $(UV)
	echo '# The versions that `make` installs. `make pins` upgrades them.' > constraints.new
	$(UV) pip compile --quiet --universal --all-extras --no-header --no-annotate pyproject.toml >> constraints.new
	mv constraints.new constraints.txt

.uv/bin/uv:
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet uv
