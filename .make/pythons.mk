# make test-pythons   the tests of Python's frames on each version, as conda-forge builds it

PYTHON_PACKAGES := $(addprefix python=3.,8 9 10 11 12 13 14) python-freethreading=3.14
PYTHON_FOLDERS := $(addprefix build/pythons/,$(subst =,-,$(PYTHON_PACKAGES)))

.PHONY: pythons test-pythons py-spy

# The tests skip one that could not be installed, and say so.
pythons: CONDA_PACKAGES = $(PYTHON_PACKAGES)
py-spy: CONDA_PACKAGES = py-spy
pythons py-spy:
	@for package in $(CONDA_PACKAGES); do \
		folder=$(abspath build/pythons)/$$(echo "$$package" | tr = -); \
		[ -d "$$folder/bin" ] || \
		micromamba create --quiet --yes --prefix "$$folder" --channel conda-forge "$$package" || true; \
	done

bench: py-spy

test-pythons: pythons
	@$(SUBMAKE) all
	@PMUTOP_PYTHONS='$(abspath $(PYTHON_FOLDERS:%=%/bin/python3))' \
		$(PYTEST) tests/system/test_python.py -k test_every_python $(TESTS)
