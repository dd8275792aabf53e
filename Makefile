# The Python to start from. If it has a ROCm or CUDA torch, that one is used and never replaced.
PYTHON ?= python3
BIN = .venv/bin
FLOORS ?= .venv/floors
PARALLEL = -n auto --maxprocesses 8 --dist loadfile

# One kernel of each kind. Those that are not for the GPU present are skipped.
SAMPLE = -k v3_grouped/fp16/4096 -k v4_tuned/fp -k flash/fp16/b4_h16_s4096_d128 \
	-k v0_naive/fp16 -k v6_loop_unroll/fp16 -k v9_beyond_hotloop/fp16/4096x4096x8192 \
	-k a8w8/bf8/4096x4096x16384 -k v2_mfma32x32x64/mxfp4/4096x4096x32768 \
	-k wave/fp16/4096x4864x4160 -k fmha_v4/bf16/b32_h8_s8192

.PHONY: run test test-gpu test-floors lint

run: .venv/ready
	$(BIN)/flopwatch run $(SAMPLE) --triton 3.8.0 --triton 3.9.0 --results local-results
	@if [ -t 0 ] && [ -t 1 ]; then $(BIN)/flopwatch dashboard --results local-results --results results; fi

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
