# libpmutop, its PAPI layer, and the MPI wrapper where MPICC is found.
#
# They are loaded into other programs, so they are compiled apart and never with a sanitizer.

MPICC ?= mpicc
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)
ABI := 1
PIC := $(BUILD)/pic
PAPI_SOURCES := $(wildcard src/lib/papi/*.c)
FORTRAN_HEADERS := $(addprefix $(BUILD)/include/,fpapi.h f77papi.h f90papi.h)
PAPI_HEADERS := $(wildcard src/lib/papi*.h)
OWN_SOURCES := $(filter-out src/lib/mpi_%,$(wildcard src/lib/*.c))
# The linker takes from these only what the library calls.
SHARED_SOURCES := $(wildcard $(addprefix src/,base/*.c base/user/lent.c perf/*.c event/*.c event/*/*.c tasks/procfs.c \
	tasks/launcher.c count/*.c metric/*.c report/counts/json.c report/json_values.c))
# A static program cannot load libpfm4, so the library links it.
SHARED_SOURCES := $(filter-out %/libpfm_loader.c,$(SHARED_SOURCES))
LIBRARY_NEEDS = $(shell $(PKG_CONFIG) --libs jansson) -lpfm -lm
MPI_WRAPPER := $(if $(shell command -v $(MPICC)),$(BUILD)/libpmutop-mpi.so)
SHARED_LIBRARIES := $(BUILD)/libpmutop.so $(BUILD)/libpmutop-papi.so
STATIC_LIBRARIES := $(SHARED_LIBRARIES:.so=.a)
PIC_FLAGS = $(SOURCE_FLAGS) $(WARNINGS) $(if $(WERROR),$(STRICT)) -pthread $(CPPFLAGS) $(CFLAGS) \
	-fPIC -fno-semantic-interposition -fno-lto -ffunction-sections -fdata-sections -MD -MP
# Never unloaded, as threads and signals may still lead into it.
LINK_SHARED = $(CC) -shared -pthread $(CFLAGS) $(LDFLAGS) -o $@ \
	-Wl,-soname,$(@F),--gc-sections,-z,defs,-z,now,-z,nodelete,--version-script,$(filter %.map,$^)

all: $(SHARED_LIBRARIES) $(STATIC_LIBRARIES) $(FORTRAN_HEADERS) $(MPI_WRAPPER)

$(PIC)/%.o: %.c Makefile | packages-present
	@echo "  CC   $< (library)"
	@mkdir -p $(@D)
	@$(CC) $(PIC_FLAGS) -c -o $@ $<

$(PIC)/shared.a: $(SHARED_SOURCES:%.c=$(PIC)/%.o)
	@rm -f $@ && $(AR) rcs $@ $^

# One object with only the public names, so that ours cannot clash with a program's.
$(PIC)/pmutop.o: $(OWN_SOURCES:%.c=$(PIC)/%.o) $(PIC)/shared.a
	@$(CC) -r -nostdlib -o $@.whole $^ && $(OBJCOPY) --wildcard --keep-global-symbol='pmutop_*' $@.whole
	@$(CC) -r -nostdlib -Wl,--gc-sections,--gc-keep-exported,-u,pmutop_error -o $@ $@.whole

$(PIC)/pmutop-papi.o: $(PAPI_SOURCES:%.c=$(PIC)/%.o)
	@$(CC) -r -nostdlib -o $@ $^ && $(OBJCOPY) --wildcard --keep-global-symbol='PAPI_*' \
		--keep-global-symbol='papif_*' $@

$(FORTRAN_HEADERS): $(PAPI_HEADERS) .make/fortran-header | packages-present
	@mkdir -p $(@D)
	@.make/fortran-header $(@F) $(CC) >$@

$(BUILD)/lib%.a: $(PIC)/%.o
	@rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/libpmutop.so.$(ABI): $(PIC)/pmutop.o src/lib/pmutop.map
	@echo "  LINK $@"
	@$(LINK_SHARED) $< $(LIBRARY_NEEDS)

$(BUILD)/libpmutop-papi.so.$(ABI): $(PIC)/pmutop-papi.o src/lib/papi.map $(BUILD)/libpmutop.so
	@echo "  LINK $@"
	@$(LINK_SHARED) $< -L$(BUILD) -lpmutop -Wl,-rpath,'$$ORIGIN'

$(SHARED_LIBRARIES): %: %.$(ABI)
	@ln -sf $(<F) $@

# MPICC compiles it, for the header; it is linked without MPI.
$(PIC)/src/lib/mpi_wrapper.o: src/lib/mpi_wrapper.c Makefile | packages-present
	@echo "  CC   $<"
	@mkdir -p $(@D)
	@$(MPICC) $(PIC_FLAGS) -c -o $@ $<

$(PIC)/src/lib/mpi_requests.o: PIC_FLAGS += -fvisibility=hidden

$(BUILD)/libpmutop-mpi.so: $(PIC)/src/lib/mpi_wrapper.o $(PIC)/src/lib/mpi_requests.o
	@echo "  LINK $@"
	@$(CC) -shared -pthread $(CFLAGS) $(LDFLAGS) -Wl,-z,defs -o $@ $^ -ldl

# Against the static library. The tests build their other programs against an installed copy.
$(WORKLOAD_DIR)/inside: tests/library/inside.c $(BUILD)/libpmutop.a | $(WORKLOAD_DIR)
	@$(CC) $(WORKLOAD_FLAGS) -Isrc/lib -o $@ $^ $(LIBRARY_NEEDS)

$(WORKLOAD_DIR)/papi_%: tests/library/papi_%.c $(BUILD)/libpmutop-papi.a $(BUILD)/libpmutop.a \
	| $(WORKLOAD_DIR)
	@$(CC) $(WORKLOAD_FLAGS) -Isrc/lib -o $@ $^ $(LIBRARY_NEEDS)

test-programs: $(WORKLOAD_DIR)/inside
# The guest's tests build programs against its shared libraries, in Fortran too.
$(BUILD)/libpmutop-papi.so.$(ABI): | $(FORTRAN_HEADERS)
GUEST_FILES += $(addprefix $(WORKLOAD_DIR)/,inside papi_counts papi_checks) $(SHARED_LIBRARIES:=.$(ABI))

-include $(wildcard $(FOLDERS:%=$(PIC)/%/*.d))
