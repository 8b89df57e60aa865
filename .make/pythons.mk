# make test-pythons   the tests of Python's frames on each version, as conda-forge builds it
# make test-converter `pmutop script` through a converter that was written for perf's

PYTHON_PACKAGES := $(addprefix python=3.,8 9 10 11 12 13 14) python-freethreading=3.14
PYTHON_FOLDERS := $(call conda_folder,$(PYTHON_PACKAGES))

.PHONY: pythons test-pythons py-spy gprof2dot test-converter

pythons: CONDA_PACKAGES = $(PYTHON_PACKAGES)
py-spy: CONDA_PACKAGES = py-spy
gprof2dot: CONDA_PACKAGES = gprof2dot
pythons py-spy gprof2dot:
	@.make/conda $(CONDA) $(CONDA_PACKAGES)

# The benchmark says so if it has no py-spy to compare with.
bench: $(if $(shell command -v micromamba),py-spy)

test-pythons: pythons
	@$(SUBMAKE) all
	@PMUTOP_SKIPS=none PMUTOP_PYTHONS='$(PYTHON_FOLDERS:%=%/bin/python3)' \
		$(PYTEST) tests/system/test_python.py tests/system/test_parked_tasks.py -k test_every_python $(TESTS)
ifndef TESTS
	@PMUTOP_SKIPS=none PATH="$(CONDA)/python-3.12/bin:$$PATH" \
		$(PYTEST) tests/system/test_jit.py -k python_functions_come_from_its_map
endif

test-converter: gprof2dot
	@$(SUBMAKE) all $(WORKLOAD_DIR)/service
	@PMUTOP_SKIPS=none PATH="$$PATH:$(CONDA)/gprof2dot/bin" \
		$(PYTEST) tests/system/test_script.py -k converter $(TESTS)
