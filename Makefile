PYTHON ?= python$(shell cat .python-version)
CORES ?= all
# The index of PyTorch's CPU build, for a machine with neither a GPU nor SLURM to submit to one.
# If it is empty or cannot be reached, PyTorch comes from the default index, with CUDA on Linux.
TORCH_INDEX ?= $(if $(shell command -v nvidia-smi || command -v sbatch),,https://download.pytorch.org/whl/cpu)
# Where Python may not write bytecode, every job would compile its imports again.
COMPILE_OPTION ?= --compile-bytecode

BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --python $(BIN)/python
READY := .venv/.installed
SLURM_PLUGIN := .venv/slurm
BENCHMARK := results/benchmarks/recovery.md
MEASUREMENTS := $(foreach name,speed drawing trust time_shift/fmri,results/benchmarks/$(name).md)
REFERENCE_STATUS := $(BIN)/python -m causalshift.benchmarks.reference_status
EXPERIMENTS = $(shell $(REFERENCE_STATUS) | cut -d: -f1)
RECENT := -c 'import sys; sys.exit(sys.version_info < (3, 14))'
export PATH := $(CURDIR)/$(BIN):$(PATH)
unexport PYTHONDONTWRITEBYTECODE

# The glibc settings are those that workflow/rules/common.smk gives to jobs.
PYTEST := OMP_NUM_THREADS=1 MALLOC_TRIM_THRESHOLD_=268435456 MALLOC_MMAP_THRESHOLD_=268435456 \
	$(BIN)/pytest --numprocesses 2 --dist loadfile

.PHONY: demo verdicts reference-status reference docs benchmark
.PHONY: test test-fast test-slow test-slurm test-interruptions lint dry-run install

demo: $(READY)
	$(BIN)/snakemake results/quick/figures/fig1.pdf results/quick/figures/fig3.pdf \
		--cores $(CORES) --config scale=quick fmri_source=simulated

# From the reference run's score tables, without fitting.
verdicts: $(READY)
	$(BIN)/snakemake $(addprefix results/reference/,report.html claims.md results.md) \
		--cores $(CORES) --config scores=reference

reference-status: $(READY)
	$(REFERENCE_STATUS)

# One experiment at a time, so that an interruption loses no finished table.
reference: $(READY)
	@test -n "$(EXPERIMENTS)" || $(REFERENCE_STATUS)
	for name in $(EXPERIMENTS); do \
		$(BIN)/snakemake results/exports/$$name.parquet --cores $(CORES) && \
		cp results/exports/$$name.parquet resources/reference/ || exit; \
	done

docs: verdicts
	cp results/reference/results.md docs/results.md
	cp results/reference/claims.md docs/verdicts.md
	cp $(foreach number,1 2 3,results/reference/previews/fig$(number).png) docs/gallery/

benchmark: $(READY)
	$(BIN)/snakemake $(BENCHMARK) --cores $(CORES)

test: lint dry-run test-fast

test-fast: $(READY)
	$(PYTEST) -m 'not slow'

test-slow: $(READY)
	$(PYTEST) -m slow

# The plugin stays out of .venv: where SLURM is installed but not running, it slows every call.
test-slurm: $(READY)
	$(INSTALL) --quiet --no-deps --target $(SLURM_PLUGIN) \
		--requirement tests/workflow/slurm/requirements.lock
	PYTHONPATH=$(CURDIR)/$(SLURM_PLUGIN) tests/workflow/slurm/run.sh $(BIN)/pytest tests/workflow/slurm/check_profile.py

# As root of a namespace of its own, where it may mount a small disk to fill.
test-interruptions: $(READY)
	unshare --map-root-user --mount $(BIN)/pytest --capture=no tests/workflow/check_interruptions.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

dry-run: $(READY)
	$(BIN)/snakemake everything $(MEASUREMENTS) --dry-run --quiet rules

install: $(READY)

# The start-up hook is copied, not linked, so a change to it needs a new install.
$(READY): requirements.lock pyproject.toml src/causalshift_startup.pth
	@$(PYTHON) $(RECENT) || \
		{ echo 'Python 3.14 is needed: make PYTHON=/path/to/python3.14'; exit 1; }
	test -x $(BIN)/pip && $(BIN)/python $(RECENT) || $(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock uv
ifneq ($(TORCH_INDEX),)
	$(INSTALL) --no-deps --default-index $(TORCH_INDEX) --constraint requirements.lock torch || \
		echo 'No CPU build of PyTorch at TORCH_INDEX: installing the default build.'
endif
	$(INSTALL) $(COMPILE_OPTION) --requirement requirements.lock
	$(INSTALL) --quiet --no-deps --no-build-isolation --reinstall-package causalshift --editable .
	$(BIN)/python -m compileall -qq src
	touch $@
