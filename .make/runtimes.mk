# make test-runtimes   Java, Node.js, Ruby and PHP; needs root
#
# It tries the oldest and the newest of each from conda-forge. RUNTIMES= names other packages,
# and RUNTIME_PROGRAMS= the programs of builds that are installed.

RUNTIMES ?= openjdk=11 openjdk=25 nodejs=18 nodejs=26 ruby=3.1 ruby=4.0 php=8.0 php=8.5
runtime_program = $(patsubst openjdk,java,$(patsubst nodejs,node,$(firstword $(subst =, ,$1))))
RUNTIME_PROGRAMS ?= $(foreach package,$(RUNTIMES),\
	$(call conda_folder,$(package))/bin/$(call runtime_program,$(package)))

.PHONY: runtimes rbspy test-runtimes

runtimes:
	@.make/conda $(CONDA) $(RUNTIMES)

rbspy:
	@.make/conda $(CONDA) rbspy

test-runtimes: $(if $(filter file,$(origin RUNTIME_PROGRAMS)),runtimes)
	@.make/packages install build test runtimes
	@$(SUBMAKE) all $(WORKLOAD_DIR)/workload
	@PMUTOP_RUNTIMES='$(RUNTIME_PROGRAMS)' $(PYTEST) tests/runtimes $(TESTS)

bench: export PMUTOP_RUNTIMES = $(RUNTIME_PROGRAMS)
bench: export PMUTOP_CONDA = $(CONDA)
bench: $(if $(shell command -v micromamba),runtimes rbspy)
