# The tests that need a PMU or change system settings, in emulated machines.
#
# Another file adds to the guests with GUEST_FILES += PATH. Whatever has a rule is built by it.

GUEST_BUILD := build/guest
X86_BUILD := build/x86
X86_MODELS := corei7_skylake_x corei7_icelake_u sapphire_rapids
GUEST_FILES += $(BUILD)/pmutop tests/guest/favoured $(filter-out %/solver,$(WORKLOADS))
GUEST_PACKAGES := kernel busybox-static ncurses-base
# Debian 12's Bochs lacks the newer models.
X86_PACKAGES := $(GUEST_PACKAGES) bochs bochs-term bochsbios vgabios isolinux syslinux-common

.PHONY: test-guest guest-image guest-files test-x86 x86-image test-releases

test-guest: guest-image
	@PMUTOP_GUEST=$(abspath $(GUEST_BUILD)) $(PYTEST) tests/guest $(TESTS)

guest-image:
	@.make/packages install build test guest
	@root=$$(tests/guest/fetch arm64 host libraries $(GUEST_PACKAGES)) && \
	PKG_CONFIG_SYSROOT_DIR=$$root PKG_CONFIG_PATH= \
	PKG_CONFIG_LIBDIR=$$root/usr/lib/aarch64-linux-gnu/pkgconfig:$$root/usr/share/pkgconfig \
	$(SUBMAKE) BUILD=$(GUEST_BUILD) WORKLOAD_DIR=$(GUEST_BUILD)/workloads WERROR=1 \
		CC="aarch64-linux-gnu-gcc --sysroot=$$root" AR=aarch64-linux-gnu-ar \
		PACK="$$root $$root $(GUEST_BUILD)" guest-files && \
	ln -sf $$root/kernel $(GUEST_BUILD)/kernel

test-releases: guest-image
	@.make/packages install releases
	@PMUTOP_GUEST=$(abspath $(GUEST_BUILD)) $(PYTEST) tests/releases $(TESTS)

test-x86: x86-image
	@$(SUBMAKE) --output-sync --keep-going $(X86_MODELS:%=test-x86-%)

# The models in X86_BRIEF are only asked whether the default events and top-down fit their counters.
test-x86-%:
	@echo $*
	@PMUTOP_GUEST=$(abspath $(X86_BUILD)) PMUTOP_MODEL=$* $(PYTEST) tests/x86 \
		$(if $(filter $*,$(X86_BRIEF)),-k 'default_event or top_down') $(TESTS)

x86-image:
	@[ "$$(uname -m)" = x86_64 ] || { echo "The Intel guest needs an x86-64 host." >&2; exit 1; }
	@.make/packages install build test x86
	@root=$$(tests/guest/fetch amd64 trixie $(X86_PACKAGES)) && \
	$(SUBMAKE) PACK="$$root / $(X86_BUILD)" guest-files && \
	ln -sfn $$root $(X86_BUILD)/root && \
	PYTHONPATH=tests $(PYTHON) -B tests/x86/disc.py $$root $(X86_BUILD)

# GUEST_FILES is whole only once every makefile has been read, so it cannot be a prerequisite.
guest-files:
	@$(MAKE) --no-print-directory --silent $(GUEST_FILES)
	@tests/guest/pack $(PACK) $(GUEST_FILES)
