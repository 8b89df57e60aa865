/* Gives each location its function, when first asked, and each function its readable name, when
 * first shown. The reader's thread. */
#pragma once

#include "profile/store.h"
#include "symbolize/symbolizer.h"

struct function {
    struct function_key {
        uint32_t object, symbol; /* strings */
        uint64_t start;          /* tells apart static functions of one name */
    } key;
    const struct module *module; /* NULL for the overflow, and for the end of a cut stack */
    uint32_t shown;              /* a string, plus one; 0 until it is asked for */
    bool named;                  /* by a symbol */
    bool waits;                  /* a kernel function that an idle CPU sits in */
};

struct names {
    struct symbolizer *symbolizer;
    struct pool strings;
    TABLE(struct function) functions;
    ARRAY(const struct module *) incomplete; /* with an address that their table lacked */
};

bool names_open(struct names *names, const struct symbol_sources *sources, struct error *error);
void names_close(struct names *names);

/* Takes over the tables that have loaded. True if a name may have changed. */
bool names_update(struct names *names);
/* Until no table is still loading, or due to be read again. */
void names_wait(struct names *names);

/* The function's id, which changes when its module's table arrives. */
uint32_t names_resolve(struct names *names, struct location *location);

/* These last as long as `names`. */
const char *names_symbol(struct names *names, uint32_t function);
const char *names_object(const struct names *names, uint32_t function);
/* With its parameter types. The caller frees it. */
char *names_whole_symbol(const struct names *names, uint32_t function);
/* Why a function has no name, and the fix; or NULL. It lasts until names_update(). */
const char *names_problem(const struct names *names, uint32_t function);
