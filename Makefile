PYTHON ?= python$(shell cat .python-version)
CORES ?= all
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: run test lint install

run: install
	@$(BIN)/snakemake --cores $(CORES) --rerun-incomplete --quiet rules host
	@echo "Open $(CURDIR)/results/report.html"

test: install
	$(BIN)/pytest -n 2 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

install: .venv/installed

# The list is complete. --no-deps keeps mmcv from adding opencv-python, which needs libGL, over the headless build.
.venv/installed: envs/requirements.txt pyproject.toml .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --no-deps -r envs/requirements.txt
	$(BIN)/pip install --quiet --no-deps -e .
	touch $@
