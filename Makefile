PYTHON ?= python3
BIN := .venv/bin

.PHONY: install run test lint test-browser test-slow test-gpu test-slurm benchmark reproduce

install: .venv/installed

.venv/installed: pyproject.toml envs/constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint envs/constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q seann
	touch $@

run: install
	@$(BIN)/snakemake --cores all $(ARGS)

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal $(ARGS)

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

# Needs `chromium` on the path.
test-browser: install
	$(BIN)/pytest -m browser

test-slow: install
	$(BIN)/pytest -m slow --numprocesses 2 --dist loadfile

test-gpu: install
	$(BIN)/pytest -m gpu

# Needs root, and Debian's slurm-wlm, munge and iproute2.
test-slurm: install
	unshare --net --mount bash tests/with_slurm.sh $(BIN)/pytest -m slurm

# The rows that count processor time need one thread in NumPy and SciPy too: their idle threads spin.
benchmark: install
	OMP_NUM_THREADS=1 $(BIN)/python -m benchmarks $(ARGS)

reproduce: install
	$(BIN)/snakemake --cores all --configfile configs/paper.yaml $(ARGS)
