# The tests that need a PMU or change system settings, in an emulated arm64 machine.
#
# Another file adds to the guest with GUEST_FILES += PATH. Whatever has a rule is cross-built by it.

GUEST_BUILD := build/guest
GUEST_FILES += $(BUILD)/pmutop tests/guest/favoured $(filter-out %/solver,$(WORKLOADS))

.PHONY: test-guest guest-image guest-image-cross

test-guest: guest-image
	@PMUTOP_GUEST=$(abspath $(GUEST_BUILD)) $(PYTEST) tests/guest $(TESTS)

guest-image:
	@.make/packages install build test guest
	@root=$$(tests/guest/fetch) && \
	PKG_CONFIG_SYSROOT_DIR=$$root PKG_CONFIG_PATH= \
	PKG_CONFIG_LIBDIR=$$root/usr/lib/aarch64-linux-gnu/pkgconfig:$$root/usr/share/pkgconfig \
	$(SUBMAKE) BUILD=$(GUEST_BUILD) WORKLOAD_DIR=$(GUEST_BUILD)/workloads WERROR=1 GUEST_ROOT=$$root \
		CC="aarch64-linux-gnu-gcc --sysroot=$$root" AR=aarch64-linux-gnu-ar guest-image-cross

# GUEST_FILES is whole only once every makefile has been read, so it cannot be a prerequisite.
guest-image-cross:
	@$(MAKE) --no-print-directory --silent $(GUEST_FILES)
	@tests/guest/pack $(GUEST_ROOT) $(BUILD) $(GUEST_FILES)
