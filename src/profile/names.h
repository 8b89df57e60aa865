/* Gives each location its function, when first asked, and each function its readable name, when
 * first shown. Several profiles can share them.
 *
 * An id holds for as long as a profile has samples of it, or it is pinned. A text lasts until
 * the next names_sweep(). The reader's thread. */
#pragma once

#include "base/worker.h"
#include "profile/store.h"
#include "symbolize/dwarf/line_service.h"
#include "symbolize/symbolizer.h"
#include "symbolize/types/accesses.h"

enum ownership { OWNERSHIP_UNKNOWN, OF_NO_USER, OF_LIBRARY, OF_PACKAGE, OF_PROGRAM };

struct function {
    struct function_key {
        uint32_t object, symbol; /* strings */
        uint64_t start;          /* tells apart static functions of one name */
    } key;
    const struct module *module; /* NULL for the overflow, and for the end of a cut stack */
    uint32_t shown;              /* a string, plus one; 0 until it is asked for */
    bool named;                  /* by a symbol */
    bool inlined;
    bool loading;      /* it stands for all of its module, until the names come */
    bool can_be_root;  /* a whole stack may end in it */
    bool waits;        /* a kernel function that an idle CPU sits in */
    uint8_t ownership; /* query/waits/own_code.c keeps this */
};

struct source_line {
    struct {
        uint32_t file, number; /* the file is a string */
    } key;
};

enum { LINE_UNKNOWN, LINE_LOADING };

struct file_name {
    uint32_t key; /* the string of a base name */
    uint32_t first_file;
    bool shared; /* by files in several folders */
};

struct line_answer {
    struct frame key;
    uint32_t edition, function; /* of the location, when it was asked about */
    uint32_t chain;             /* plus one; 0 until the answer comes */
};

enum pin_kind { PIN_FUNCTION, PIN_LINE, PIN_STRING, PIN_MODULE };

struct pin {
    struct {
        uint64_t kind, id; /* a module's is its address */
    } key;
};

/* Stays where it is once open. */
struct names {
    struct symbol_sources sources;
    int bell; /* readable when names_update() has work */
    struct symbolizer *symbolizer;
    struct pool strings;
    SWEPT_TABLE(struct function) functions;
    struct worker file_reader; /* for sources and code; names_update() finishes its jobs */
    struct accesses *accesses;
    /* For inlining.h. */
    struct line_service *line_service;
    SWEPT_TABLE(struct source_line) lines;
    TABLE(struct line_answer) answers;
    TABLE(struct file_name) file_names;
    struct pool chains;
    const struct runtime *runtime; /* the first that has named a function; or NULL */
    size_t updates;                /* after which a location may have another function */
    /* For names_sweep(). */
    ARRAY(struct store *) stores;
    TABLE(struct pin) pins;
    size_t sweeps, swept_bytes;
};

bool names_open(struct names *names, const struct symbol_sources *sources, struct error *error);
void names_close(struct names *names);

/* Takes over the tables that have loaded. True if a name may have changed. */
bool names_update(struct names *names);
/* Has the tables that can grow read again now. */
void names_catch_up(struct names *names);
/* Until no table is still loading, or due to be read again. */
void names_wait(struct names *names);
bool names_are_loading(const struct names *names);
/* The same, but for downloads, which may take any time. */
bool names_are_being_read(const struct names *names);

/* The function's id, which changes when its module's table arrives. */
uint32_t names_resolve(struct names *names, struct location *location);

/* For a function that was saved with its samples. Of the key, only the start is read. */
uint32_t names_add_saved(struct names *names, const char *object, const char *symbol,
                         const struct function *saved);
uint32_t names_inlined(struct names *names, const struct module *module, const char *symbol);

const char *names_symbol(struct names *names, uint32_t function);
const char *names_object(const struct names *names, uint32_t function);
/* With its parameter types. The caller frees it. */
char *names_whole_symbol(const struct names *names, uint32_t function);
/* Why a function has no name, and the fix; or NULL. It lasts until names_update(). */
const char *names_problem(struct names *names, uint32_t function);

/* For an id that is held from one refresh to the next. */
void names_pin(struct names *names, enum pin_kind kind, uint64_t id);
size_t names_bytes(const struct names *names);
/* Frees the names and the released modules that no store and no pin refers to. */
void names_sweep(struct names *names);
