/* The sort keys: what can tell rows apart. To add one, name it here and give it a row in the table
 * of sort_keys.c. Options, zooms, the screen and every format take the rest from there. */
#pragma once

#include "base/text.h"
#include "profile/profile.h"

enum sort_key {
    SORT_COMM,
    SORT_PID,
    SORT_TID,
    SORT_POOL,
    SORT_CGROUP,
    SORT_SERVICE,
    SORT_CONTAINER,
    SORT_POD,
    SORT_HOST,
    SORT_CPU,
    SORT_DSO,
    SORT_SYMBOL,
    SORT_SRCFILE,
    SORT_SRCLINE,
    SORT_TIME,
    SORT_PARALLELISM,
    SORT_WAIT,
    SORT_SITE,
    SORT_WAITER,
    SORT_WAKER,
    SORT_WAKER_TID,
    SORT_TYPE,
    SORT_TYPEOFF,
    SORT_DATA,
    SORT_SYMBOL_DADDR,
    SORT_DSO_DADDR,
    SORT_DCACHELINE,
    SORT_DADDR,
    SORT_MEM,
    SORT_SYMBOL_FROM,
    SORT_DSO_FROM,
    SORT_SRCLINE_FROM,
    SORT_ADDR_FROM,
    SORT_SYMBOL_TO,
    SORT_DSO_TO,
    SORT_SRCLINE_TO,
    SORT_ADDR_TO,
    SORT_MISPREDICT,
    SORT_BRANCH,
    SORT_KEY_COUNT
};

enum { CACHE_LINE_BYTES = 64 };

/* A sample, or one of its callers, as the keys see it. */
struct row_sample {
    uint32_t task, labels; /* in the store */
    uint32_t function;
    uint32_t line; /* known only if a key needs it */
    uint32_t site;
};

/* A number, a text, or both: a process is its id in JSON, and has its name beside it in a table. */
#define GUESS_MARK " ?"

struct caption {
    bool numeric;
    int64_t number;   /* negative if unknown */
    const char *text; /* lasts until the profile changes */
    bool is_time;     /* the number is in nanoseconds, and is shown in seconds */
    bool is_absent;   /* its label does not apply, and the text stands in for it */
    bool is_guess;    /* caption_text() marks it */
};

/* What a key's value depends on. */
enum key_scope { OF_SAMPLE /* and so the same for all its frames */, OF_OBJECT, OF_CODE };
/* What is worked out or kept only for the keys that ask. */
enum key_need {
    NEEDS_LINES = 1,
    NEEDS_CPU = 2,
    NEEDS_TIME = 4,
    NEEDS_RUNNING = 8,
    NEEDS_WAITS = 16,
    NEEDS_ANALYSIS = 32, /* of the sampled code */
    NEEDS_ADDRESSES = 64,
    NEEDS_BRANCHES = 128
};

struct sort_key_type {
    const char *name, *alias; /* in --sort; the first in JSON too */
    const char *title;        /* of its column */
    enum key_scope scope;
    unsigned needs;
    /* Equal for the samples of one row. */
    uint32_t (*value)(struct profile *profile, struct row_sample sample);
    /* NULL if the value is a string, and that is the caption. */
    struct caption (*caption)(struct profile *profile, struct row_sample sample);
    /* Its column on the screen. Who ran it comes first, then what it is, then where it is from. */
    struct {
        int order, least_width, most_width, priority, growth;
    } column;
    /* For a zoom: keeps what its value refers to, besides the sample's own names. May be NULL. */
    void (*pin)(struct names *names, uint32_t value);
};

extern const struct sort_key_type sort_keys[SORT_KEY_COUNT];

static inline uint64_t sample_label(const struct profile *profile, struct row_sample sample,
                                    enum label_key key)
{
    return store_label(&profile->store, sample.labels, key);
}

struct caption sample_caption(struct profile *profile, struct row_sample sample, enum sort_key key);
/* The data that its instruction touches. */
struct access sample_access(struct profile *profile, struct row_sample sample);

/* The value of `site`, `waiter` or `waker` is a function, unless it has this bit and is a string.
 */
#define VALUE_IS_TEXT (UINT32_C(1) << 31)
/* That of `site` has these too, so that such waits never share a row with others. In the heap, the
 * second sets first touches apart. */
#define VALUE_IS_IDLE (UINT32_C(1) << 30)
#define VALUE_IS_SAMPLED (UINT32_C(1) << 29)
#define VALUE_ID (VALUE_IS_SAMPLED - 1)

/* NO_ID for a string. */
static inline uint32_t value_function(uint32_t value)
{
    return value & VALUE_IS_TEXT ? NO_ID : value & VALUE_ID;
}

/* Of a numeric one, without its name; empty if it is unknown. */
struct number_text caption_number(struct caption caption);
/* As a table shows it. The caller frees it. */
char *caption_text(struct caption caption);
