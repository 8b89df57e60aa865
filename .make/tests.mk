# Tests, benchmarks and checks. SANITIZE=address,undefined or thread goes with a BUILD of its own.

WORKLOAD_DIR ?= build/workloads
WORKLOADS := $(addprefix $(WORKLOAD_DIR)/,workload-fixed solver plugin_a.so plugin_b.so \
	$(filter-out plugin,$(basename $(notdir $(wildcard tests/workloads/*.c)))))
WORKLOAD_FLAGS := -O2 -g -D_GNU_SOURCE -fno-omit-frame-pointer -fno-builtin -pthread -Wall -Wextra

# Where conda-forge's packages are installed.
CONDA ?= $(abspath build/conda)
conda_folder = $(addprefix $(CONDA)/,$(subst =,-,$1))

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
TEST_TOOLS := $(addprefix $(BUILD)/tests/,encode symbols inferred keep_all made_up_history bench/floor bench/rings bench/large bench/stall bench/day)
CORE_OBJECTS := $(filter-out $(BUILD)/src/cli/% $(BUILD)/ui/%,$(OBJECTS))
SUPPORT_OBJECTS := $(BUILD)/tests/unit/support.o
pytest_of = PMUTOP_BUILD=$(abspath $1) PMUTOP_WORKLOADS=$(abspath $(WORKLOAD_DIR)) \
	$(PYTHON) -B -m pytest -q -c tests/pytest.ini
PYTEST = $(call pytest_of,$(BUILD)) -p no:cacheprovider
remembering_pytest_of = $(call pytest_of,$1) -o cache_dir=$(abspath $1/failed) tests
# Takes the build, how many run at a time, and options.
crowded_pass = { $(call remembering_pytest_of,$1) $3 --cache-clear -n $2 --dist loadfile || \
	$(call remembering_pytest_of,$1) $3 --last-failed; }
# These do not mind a busy machine, and so run two at a time.
PAIRED_TESTS := $(patsubst %,tests/system/test_%.py,branches browser command_output compilers configuration \
	data debug_data dotnet errors faults hardware_records history jit kept_files labels lent_rights limits \
	list manual metrics mpi names odd_stacks packaging pages perf_habits probe_plans \
	recordings released reports roots saved_profiles saving screen script serve stacks symbols \
	topdown_and_energy) tests/unit
# These wait for a daemon's seconds, or probe whole libraries.
SLOW_PAIRED_TESTS := tests/system/test_daemon.py tests/system/test_probed_libraries.py
# These need a quiet machine, and most of their tests let a program run or wait for a second or more.
SLOW_TESTS := $(patsubst %,tests/system/test_%.py,dashboards descendants heap off_cpu parked_tasks python \
	switched_output targets time_travel)

C_FILES := $(wildcard $(FOLDERS:%=%/*.[ch]) bpf/*.[ch] bpf/*/*.[ch] tests/*.[ch] tests/*/*.[ch] tests/*/*.cc)
SCRIPTS := $(shell grep -rlE '^.!/(usr/bin/env ba|bin/)sh' .ci .make tests) doc/completion/pmutop.bash

.PHONY: test test-programs test-built test-slow sanitized-programs test-sanitized picture bench lint format

test:
	@.make/packages install build test
	@$(SUBMAKE) test-programs
	@$(MAKE) --no-print-directory test-built

test-programs: all $(BUILD)/tests/pmutop-standin $(TEST_TOOLS) $(UNIT_TESTS) $(WORKLOADS)

# TESTS= passes options to pytest, which runs the unit tests too.
test-built:
ifdef TESTS
	@$(PYTEST) tests $(TESTS)
else
	@$(PYTEST) -n 2 --dist loadfile $(PAIRED_TESTS)
	@$(PYTEST) tests $(addprefix --ignore=,$(PAIRED_TESTS) $(SLOW_PAIRED_TESTS) $(SLOW_TESTS))
endif

test-slow:
	@.make/packages install build test
	@$(SUBMAKE) test-programs
	@$(PYTEST) -n 2 --dist loadfile $(SLOW_PAIRED_TESTS)
	@$(PYTEST) $(SLOW_TESTS)

sanitized-programs:
	@$(SUBMAKE) BUILD=build/asan SANITIZE=address,undefined CFLAGS='-O1 -g1' test-programs
	@$(SUBMAKE) BUILD=build/tsan SANITIZE=thread CFLAGS='-O1 -g1' test-programs

# Most tests take a set time and not a set amount of work, so here several run for each CPU. Some
# need a quiet machine, so one that fails is run again alone. A sanitizer's report goes to a file, and
# fails the pass whatever becomes of its test.
test-sanitized: sanitized-programs
	@reports=$$(mktemp -d) && trap 'rm -rf "$$reports"' EXIT && chmod 1777 "$$reports" && \
	export ASAN_OPTIONS=log_path=$$reports/report UBSAN_OPTIONS=log_path=$$reports/report \
		TSAN_OPTIONS=log_path=$$reports/report \
		LSAN_OPTIONS=suppressions=$(abspath tests/leaks.txt):print_suppressions=0 && \
	$(call crowded_pass,build/asan,4,) && $(call crowded_pass,build/tsan,3,-m threaded); status=$$?; \
	! grep -rh . "$$reports" && exit $$status

picture:
	@.make/packages install build test picture
	@$(SUBMAKE) all $(WORKLOAD_DIR)/service
	@PMUTOP_BUILD=$(abspath $(BUILD)) $(PYTHON) -B tests/picture.py doc/screen.png

bench:
	@.make/packages install build test
	@$(SUBMAKE) test-programs
	@$(PYTHON) -B tests/bench/main.py $(abspath $(BUILD) $(WORKLOAD_DIR)) $(BENCH)

$(BUILD)/tests/pmutop-standin: $(filter-out %/perf/syscall.o,$(OBJECTS)) $(BUILD)/tests/standin.o
	@$(LINK) -o $@ $^ $(LIBRARIES)

$(BUILD)/tests/unit/test_%: $(BUILD)/tests/unit/test_%.o $(SUPPORT_OBJECTS) $(CORE_OBJECTS)
	@$(LINK) -o $@ $^ $(LIBRARIES) -lcmocka

$(TEST_TOOLS): %: %.o $(SUPPORT_OBJECTS) $(CORE_OBJECTS)
	@$(LINK) -o $@ $^ $(LIBRARIES)

$(WORKLOADS): $(wildcard tests/workloads/*.h) | $(WORKLOAD_DIR)

$(WORKLOAD_DIR):
	@mkdir -p $@

$(WORKLOAD_DIR)/%: tests/workloads/%.c
	@$(CC) $(WORKLOAD_FLAGS) -fPIE -pie -o $@ $<

$(WORKLOAD_DIR)/workload-fixed: tests/workloads/workload.c
	@$(CC) $(WORKLOAD_FLAGS) -fno-PIE -no-pie -o $@ $<

$(WORKLOAD_DIR)/plugin_%.so: tests/workloads/plugin.c
	@$(CC) $(WORKLOAD_FLAGS) -DNAME=plugin_$*_work -fPIC -shared -o $@ $<

$(WORKLOAD_DIR)/solver: tests/workloads/solver.cc
	@$(CXX) $(WORKLOAD_FLAGS) -o $@ $<

# The analyzer would otherwise try 225,000 steps in every function that has a loop over an array.
TIDY = xargs -P$(shell nproc) -I{} clang-tidy --quiet {} -- -fno-caret-diagnostics \
	-Xclang -analyzer-config -Xclang max-nodes=30000

# Or any other that was made with WERROR=1.
STRICT_BUILD := build/strict

lint:
	@.make/packages install build test lint
	@echo clang-format
	@clang-format --dry-run --Werror $(C_FILES)
	$(PYTHON) tests/check_includes.py
	$(PYTHON) -m black --quiet --check --diff --line-length 100 tests
	$(PYTHON) -m flake8 --max-line-length 100 --extend-ignore E203,W503 tests
	shellcheck $(SCRIPTS)
	@$(SUBMAKE) BUILD=$(STRICT_BUILD) WERROR=1 all
	@$(SUBMAKE) BUILD=build/without-bpf WERROR=1 BPF=0 CFLAGS=-O0 build/without-bpf/pmutop
	@$(MAKE) --no-print-directory BUILD=$(STRICT_BUILD) tidy

.PHONY: tidy
tidy: $(SKELETONS)
	@echo "clang-tidy"
	@printf '%s\n' $(filter-out $(BPF_SOURCES),$(filter %.c,$(C_FILES))) | $(TIDY) $(SOURCE_FLAGS) -DNAME=work \
		-isystem src/lib $$($(PKG_CONFIG) --cflags-only-I mpich | sed 's/-I/-isystem /g')
	@printf '%s\n' $(filter %.cc,$(C_FILES)) | $(TIDY) -std=c++17
	@printf '%s\n' $(BPF_SOURCES) | $(TIDY) $(BPF_FLAGS)

format:
	@clang-format -i $(C_FILES)
	$(PYTHON) -m black --quiet --line-length 100 tests
