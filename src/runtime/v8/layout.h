/* Where one build of V8 keeps things. It describes much of that itself, in constants named v8dbg_*,
 * and the rest goes by its version. The finder's thread. */
#pragma once

#include <linux/types.h>

#include "bpf/runtimes/v8_record.h"
#include "runtime/file.h"
#include "runtime/interpreter.h"
#include "runtime/v8/tables.h"

/* What naming needs besides the walker's layout. Offsets are from the start of each object. */
struct v8_facts {
    uint64_t bytecode_sizes; /* the address of a table for each width of operands; or 0 */
    uint16_t bytecode_count, version;
    uint16_t code_type, stream_type, scope_type, script_type, debug_info_type;
    uint16_t oddball_type, interpreter_data_type, bytes_type, trusted_bytes_type;
    uint16_t shared_name, bytecode_positions;
    uint16_t scope_first_local; /* in words after the map */
    uint16_t code_positions, code_size, code_flags;
    uint16_t first_function_kind; /* of code; stubs have lower ones */
    uint16_t stream_code;         /* 0 where the instructions lie in the Code object itself */
    uint16_t stream_start;        /* of the instructions */
    uint16_t deopt_literals, deopt_shared; /* indexes into the deoptimization data */
};

_Static_assert(sizeof(struct v8_facts) <= RUNTIME_FACT_WORDS * sizeof(uint64_t), "it fits");

/* Fills in all but the addresses. False if this build is not one that we can read. */
bool v8_layout_read(const struct runtime_file *file, unsigned version, struct v8_layout *layout,
                    struct v8_facts *facts);
