# The names of system calls and of errors, from the headers of the system that is built for.

$(BUILD)/src/calls/call_table.o tidy: $(addprefix $(BUILD)/names/,call_names.h call_names_32.h error_names.h)
$(BUILD)/src/calls/call_table.o tidy: SOURCE_FLAGS += -iquote $(BUILD)/names

$(BUILD)/names/call_names.h:
	@mkdir -p $(@D)
	@$(CC) -dM -E -include sys/syscall.h - </dev/null | \
		sed -n 's/^#define SYS_\([a-z0-9_]*\) .*/NAMED(\1)/p' >$@

# Only x86 has a header with the numbers of its 32-bit programs.
$(BUILD)/names/call_names_32.h:
	@mkdir -p $(@D)
	@printf '#ifdef __x86_64__\n#include <asm/unistd_32.h>\n#endif\n' | $(CC) -dM -E - | \
		sed -n 's/^#define __NR_\([a-z0-9_]*\) \([0-9]*\)$$/NUMBERED(\2, \1)/p' >$@

$(BUILD)/names/error_names.h:
	@mkdir -p $(@D)
	@$(CC) -dM -E -include errno.h - </dev/null | \
		sed -n 's/^#define \(E[A-Z0-9]*\) [0-9]*$$/NAMED(\1)/p' >$@
