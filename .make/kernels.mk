# make test-kernels   the tests of tests/kernels under Debian's x86-64 kernels; KERNELS=6.1 picks one

KERNELS ?= 5.10 6.1 6.12
PROBED ?= libz
KERNELS_BUILD := build/kernels
RELEASE_OF_5.10 := bullseye
RELEASE_OF_6.1 := bookworm
RELEASE_OF_6.12 := trixie
PYTHON_FILES = $(PYTHON) tests/workloads/scripts.py \
	$(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')/

.PHONY: test-kernels kernels-image

test_under = PMUTOP_GUEST=$(abspath $(KERNELS_BUILD)) PMUTOP_KERNELS='$1' PMUTOP_PROBED='$(PROBED)' \
	$(PYTEST) tests/kernels $(TESTS)

# A guest takes one CPU, so a whole run has as many at a time as there are CPUs.
test-kernels: kernels-image
ifdef TESTS
	@$(call test_under,$(KERNELS))
else
	@$(SUBMAKE) --output-sync --keep-going $(KERNELS:%=test-kernel-%)
endif

test-kernel-%:
	@echo Linux $*
	@$(call test_under,$*)

kernels-image: $(KERNELS:%=kernel-%)
	@[ "$$(uname -m)" = x86_64 ] || { echo "These guests need an x86-64 host." >&2; exit 1; }
	@.make/packages install build test kernels
	@tool=$$(command -v "$$(.make/packages bpftool)") && \
	root=$$(tests/guest/fetch amd64 host busybox-static ncurses-base) && \
	$(SUBMAKE) PACK="$$root / $(KERNELS_BUILD) $(PYTHON_FILES) $$tool" guest-files && \
	ln -sfn $$root $(KERNELS_BUILD)/root

kernel-%:
	$(if $(RELEASE_OF_$*),,$(error KERNELS takes 5.10, 6.1 and 6.12))
	@mkdir -p $(KERNELS_BUILD)
	@root=$$(tests/guest/fetch amd64 $(RELEASE_OF_$*) kernel) && \
	ln -sf $$root/kernel $(KERNELS_BUILD)/kernel-$*
