/* One function's samples of every event, by source line and by instruction. The reader's thread. */
#pragma once

#include "base/worker.h"
#include "query/query.h"
#include "symbolize/elf/code.h"
#include "symbolize/files/source_file.h"

struct annotated {
    struct amount amounts[QUERY_MAX_EVENTS]; /* by the query's columns */
    /* Of a line: the inlined function from another file that has most of its samples, plus one. */
    uint32_t inlined;
    uint64_t inlined_period;
    uint64_t taken, missed; /* its jumps, by the branch records */
};

/* Starts zeroed, but for `function`. */
struct annotation {
    uint32_t function;
    bool tells_mispredictions;
    bool is_loading; /* some lines are not known yet, or a file is being read */
    struct annotation_job *source_job, *code_job; /* while they run */
    struct annotated whole;
    uint64_t lineless_period; /* of the ranked event */

    /* Each of the two is empty, with its problem set, where it cannot be shown. */
    struct source_file source;
    ARRAY(struct annotated) lines;
    struct error source_problem;
    uint32_t file;       /* the string that was looked for, plus one */
    uint32_t first_line; /* the first of the function's that was seen */

    struct code code;
    ARRAY(struct annotated) instructions;
    struct error code_problem;
    const struct module *module; /* that the code was read from */
};

/* Of the disassembly: an instruction, or the source line that the next ones come from. */
struct code_row {
    size_t instruction;
    bool heading;
    struct source_line line; /* number 0 if unknown */
};

struct code_rows {
    ARRAY(struct code_row) list;
};

/* Has the source and the code read when they are first known, and sums the samples anew. */
void annotation_update(struct annotation *annotation, struct profile *profile,
                       const struct query *query);
void annotation_free(struct annotation *annotation);

void annotation_list_code(const struct annotation *annotation, struct profile *profile,
                          struct code_rows *rows);
/* The text of a heading's line, without its indent; empty if it is in another file. */
const char *annotation_heading_text(const struct annotation *annotation,
                                    const struct code_row *row);
bool annotation_source_is_newer(const struct annotation *annotation);
