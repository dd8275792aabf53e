# The Python to start from. If it has a ROCm or CUDA torch, that one is used and never replaced.
PYTHON ?= python3
BIN = .venv/bin
FLOORS ?= .venv/floors
PARALLEL = -n auto --maxprocesses 8 --dist loadfile

# Two GEMMs, attention and a layer norm in Triton, and a GEMM in Gluon that only gfx950 can run.
SAMPLE = -k v3_grouped/fp16/4096 -k v3_grouped/fp8/4096 -k flash/fp16/b4_h16_s4096_d128_causal \
	-k layernorm -k v1_sliceMN/mxfp4/4096x4096x32768

.PHONY: run test test-gpu test-floors lint

run: .venv/ready
	$(BIN)/flopwatch run $(SAMPLE) --triton 3.8.0 --triton 3.9.0 --results local-results

test: .venv/ready-for-tests
	$(BIN)/pytest $(PARALLEL)
	$(MAKE) test-gpu

# They skip without a GPU.
test-gpu: .venv/ready-for-tests
	$(BIN)/pytest tests/on_gpu

# With every dependency at the oldest version that pyproject.toml allows. TESTS names a part of the tests.
test-floors: $(FLOORS)/ready
	$(FLOORS)/bin/pytest $(PARALLEL) $(TESTS)

lint: .venv/ready-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/ready: pyproject.toml ci/install.sh
	@echo 'Installing flopwatch and what it needs into .venv. This takes a few minutes, once.'
	PYTHON='$(PYTHON)' sh ci/install.sh .venv --editable .
	touch $@

.venv/ready-for-tests: .venv/ready ci/install-test-tools.sh
	sh ci/install-test-tools.sh .venv
	touch $@

$(FLOORS)/ready: pyproject.toml ci/install.sh ci/floors.py
	mkdir -p $(FLOORS)
	$(PYTHON) ci/floors.py >$(FLOORS)/floors.txt
	PYTHON='$(PYTHON)' sh ci/install.sh $(FLOORS) --constraint $(FLOORS)/floors.txt --editable '.[test,dask]' triton==3.9.0
	touch $@
