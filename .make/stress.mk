# make fuzz   each libFuzzer target for FUZZ_SECONDS; FUZZ= picks some
# make soak   the whole machine under heavy load for SOAK_SECONDS; needs root

FUZZ_SECONDS ?= 5
SOAK_SECONDS ?= 1200
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*.c))

.PHONY: fuzz fuzz-programs fuzzers soak

fuzz-programs:
	@.make/packages install build test sanitize
	@$(SUBMAKE) BUILD=build/fuzz CC=$(CLANG) SANITIZE=address,undefined,fuzzer-no-link CFLAGS='-O1 -g1' fuzzers

fuzz: fuzz-programs
	@$(SUBMAKE) all $(WORKLOAD_DIR)/workload
	@$(PYTHON) -B tests/fuzz/main.py build/fuzz $(FUZZ_SECONDS) $(FUZZ)

fuzzers: $(FUZZERS)

$(FUZZERS): %: %.o $(SUPPORT_OBJECTS) $(CORE_OBJECTS)
	@$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBRARIES)

soak:
	@.make/packages install build test
	@$(SUBMAKE) all $(WORKLOAD_DIR)/workload $(WORKLOAD_DIR)/jit
	@$(PYTHON) -B tests/soak/main.py $(SOAK_SECONDS) $(SOAK)
