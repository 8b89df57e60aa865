/* The call frame information of one module, reduced to small rules.
 * One thread opens a table, and may then hand it to another. */
#pragma once

#include "symbolize/dwarf/registers.h"
#include "symbolize/files/locate.h"

enum rule_kind {
    RULE_GUESS,         /* nothing is known: try the frame pointer */
    RULE_GUESS_LEAF,    /* the same, in code that may have left its return address in a register */
    RULE_FRAME_POINTER, /* code that always keeps one, and ends the chain with zero */
    RULE_OFFSETS,
    RULE_EXPRESSIONS,
    RULE_SIGNAL, /* a trampoline that has no rule */
    RULE_ROOT,
    RULE_PLANTED, /* no call leads here: whoever made the stack put this address at its end */
    RULE_LOST,    /* there is a caller, but no way to it */
};

enum { RULE_MOST_SAVED = 12 };

struct rule {
    uint8_t kind;
    bool signal : 1;     /* the caller was interrupted, and made no call */
    bool is_doubted : 1; /* it is inferred, and holds only if it leads to a call */
    uint8_t cfa_register, saved_count;
    int32_t cfa_offset;
    union {
        struct {
            uint8_t number;
            int16_t offset; /* from the CFA */
        } saved[RULE_MOST_SAVED];
        void *expressions; /* libdw's frame */
    };
};

struct frame_table;

/* Slow. NULL if the module has no file of that architecture. */
struct frame_table *frame_table_open(const struct symbol_sources *sources,
                                     const struct module *module, pid_t pid,
                                     const struct architecture *architecture);
void frame_table_close(struct frame_table *table);

/* For exactly this offset in the file, where a thread runs, or `after_call` will return to. The
 * table may be NULL. The rule lasts until rule_free(), which comes before the table is closed. */
void frame_table_rule(struct frame_table *table, uint64_t offset, bool after_call,
                      struct rule *rule);
void rule_free(struct rule *rule);

enum frame_state {
    FRAME_UNDESCRIBED, /* neither unwind rules nor Go's table cover the place */
    FRAME_AS_CALLED,   /* the stack is as the call left it: at an entry, or at a return */
    FRAME_BUILT,
    FRAME_UNCALLED, /* a thread begins here, or a signal ends */
};

/* By what the file states, without any guess. The table may be NULL. */
enum frame_state frame_table_state(struct frame_table *table, uint64_t offset);

/* Whether the code before an offset is a call. */
bool frame_table_follows_call(struct frame_table *table, uint64_t offset);
