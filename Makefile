# make         build build/pmutop; installs nothing
# make run     install what is missing, build, and open the view (ARGS= passes options)
# make test    install what is missing, build, and run the tests
# make bench   measure pmutop beside perf
# make lint    the formatter, the linters, strict warnings and the order of includes

VERSION := 0.3.0
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
CLANG ?= clang
PYTHON ?= /usr/bin/python3
JOBS := $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
SUBMAKE = $(MAKE) --no-print-directory $(JOBS)
export CC PKG_CONFIG PYTHON

# BPF=0 builds without it, as an old libbpf does.
BPF ?= $(shell $(PKG_CONFIG) --atleast-version=1.0 libbpf 2>/dev/null && echo 1 || echo 0)
BPF := $(BPF)

# Expanded only when used, as the packages may have been installed a moment ago.
MODULES := ncursesw libdw libelf $(if $(filter 1,$(BPF)),libbpf) jansson zlib libzstd expat \
	libtraceevent
once = $(eval $1 := $$(shell $2))$($1)
MODULE_FLAGS = $(call once,MODULE_FLAGS,$(PKG_CONFIG) --cflags $(MODULES) capstone | \
	sed 's/-D_XOPEN_SOURCE=[0-9]*//; s/-I/-isystem /g')
LIBRARIES = $(call once,LIBRARIES,$(PKG_CONFIG) --libs $(MODULES); echo -liberty -lm -ldl)

WARNINGS := -Wall -Wextra
STRICT := -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 \
	-Wno-format-nonliteral -Wundef -Wvla -Werror
SOURCE_FLAGS = -std=gnu11 -D_GNU_SOURCE -DNCURSES_WIDECHAR=1 -DPMUTOP_VERSION='"$(VERSION)"' \
	-DPMUTOP_HAS_BPF=$(BPF) -iquote src -iquote . -isystem $(BUILD)/bpf -isystem $(BUILD)/bpf/probes $(MODULE_FLAGS)
SANITIZER_FLAGS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
COMPILE = $(CC) $(SOURCE_FLAGS) $(WARNINGS) $(SANITIZER_FLAGS) -pthread $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) $(SANITIZER_FLAGS) -pthread $(CFLAGS) $(LDFLAGS)

FOLDERS := src/* src/*/* symbolize symbolize/* ui ui/*
BPF_SOURCES := $(wildcard bpf/*.bpf.c bpf/*/*.bpf.c)
LOADERS := $(if $(filter 1,$(BPF)),$(filter-out %.bpf.c bpf/absent.c,$(wildcard bpf/*.c bpf/*/*.c)),bpf/absent.c)
SOURCES := $(filter-out src/lib/%,$(wildcard $(FOLDERS:%=%/*.c))) $(LOADERS)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
SKELETONS := $(BPF_SOURCES:%.bpf.c=$(BUILD)/%.skel.h)

.PHONY: all run clean packages-present
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/pmutop

run:
	@.make/packages install build
	@$(SUBMAKE) all
	@.make/run $(BUILD)/pmutop $(ARGS)

clean:
	rm -rf $(BUILD)

packages-present:
	@.make/packages check build
	@.make/versions

$(BUILD)/pmutop: $(OBJECTS)
	@echo "  LINK $@"
	@$(LINK) -o $@ $^ $(LIBRARIES)
	@[ $(BPF) = 1 ] || echo "Built without BPF, which needs libbpf 1.0 or later: waits and calls are" \
		"not measured, and very short threads are sampled too little."

$(BUILD)/%.o: %.c Makefile | packages-present
	@echo "  CC   $<"
	@mkdir -p $(@D)
	@$(COMPILE) $(if $(WERROR),$(if $(filter tests/%,$<),,$(STRICT))) -MD -MP -c -o $@ $<

$(BPF_SOURCES:%.bpf.c=$(BUILD)/%.o): $(SKELETONS)

BPF_FLAGS = -target bpf -O2 -g -fdebug-compilation-dir=. -iquote . -Wall -Wextra $(if $(WERROR),-Wconversion -Werror) \
	-isystem $(shell $(PKG_CONFIG) --variable=includedir libbpf)

$(BUILD)/bpf/%.bpf.o: bpf/%.bpf.c $(wildcard bpf/*.h bpf/*/*.h) Makefile | packages-present
	@echo "  BPF  $<"
	@mkdir -p $(@D)
	@$(CLANG) $(BPF_FLAGS) -c -o $@.debug $<
	@$$(.make/packages bpftool) gen object $@ $@.debug

$(BUILD)/bpf/%.skel.h: $(BUILD)/bpf/%.bpf.o
	@{ echo '// NOLINTBEGIN' && $$(.make/packages bpftool) gen skeleton $< && echo '// NOLINTEND'; } > $@

include .make/tests.mk $(filter-out .make/tests.mk,$(wildcard .make/*.mk))
-include $(wildcard $(FOLDERS:%=$(BUILD)/%/*.d) $(addprefix $(BUILD)/,bpf/*.d bpf/*/*.d tests/*.d tests/*/*.d))
