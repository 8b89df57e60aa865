/* The instructions that can run from a function's entry until it leaves. Only those are known to be
 * instructions: the other bytes of a function can be data. One thread at a time. */
#pragma once

#include "calls/plan/code_text.h"

struct reached {
    uint64_t key; /* its address */
    uint64_t destination;
    uint8_t size;
    enum flow flow;
    bool is_inferred; /* it runs only if a call returns, or by an entry of a table */
    bool is_inside;   /* of another instruction, which is also reached */
};

/* A zeroed one is empty. */
struct reach {
    TABLE(struct reached) instructions;
    ARRAY(uint64_t) tail_calls; /* the entries of the functions that it goes on to */
    bool has_misfit;            /* some of it does not read as code, so no inference holds */
    const char *gap;            /* why it may have further returns; or NULL */
};

void reach_explore(struct reach *reach, const struct code_file *file, uint64_t entry);
void reach_free(struct reach *reach);
/* Whether a breakpoint on it would replace the first byte of an instruction, and nothing else. */
bool reach_proves(const struct reach *reach, const struct reached *instruction);
/* Whether a function that is called begins there, rather than a part that was split off one. */
bool reach_is_entry(const struct code_file *file, uint64_t address);
