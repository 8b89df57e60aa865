/* Calls for a screen: the tracer runs on a thread of its own, and the screen sees only tables.
 * The main thread. */
#pragma once

#include "base/worker.h"
#include "calls/call_tracer.h"
#include "event/catalog.h"

struct call_order {
    enum { ORDER_TOGGLE, ORDER_REMOVE, ORDER_SYSTEM_CALLS, ORDER_ZERO } kind;
    const struct module *module; /* of a toggle, made alone; the order owns it */
    pid_t pid;
    uint64_t number; /* the offset, the slot, or whether to count */
};

struct call_orders {
    ARRAY(struct call_order) list;
};

/* Stays where it is once open. */
struct live_calls {
    struct job job;
    struct worker worker;
    struct plan counters;
    struct call_table table, earlier; /* the latest, and one from a second or two before */
    struct call_table next_earlier;
    struct call_orders waiting;
    bool is_busy, has_ended;
    uint64_t due_ns; /* of the next look; 0 if none is needed */

    /* The worker's, while it is busy. */
    struct call_tracer tracer;
    struct call_orders taken;
    struct call_table fresh;
    struct error error;
    bool has_failed;
};

/* `bell` is rung when live_calls_update() has work. The target and the catalog outlive it. */
struct live_calls *live_calls_open(const struct target *target, struct catalog *catalog,
                                   size_t memory_bytes, int bell);
void live_calls_close(struct live_calls *live);
void live_calls_order(struct live_calls *live, struct call_order order);

enum call_news { NO_CALL_NEWS, CALLS_COUNTED, CALLS_CHANGED, CALLS_REFUSED };

/* Call it by `due_ns` at the latest. The table stays as it is while `frozen`, unless an order
 * changes it. A refusal fills in the error. */
enum call_news live_calls_update(struct live_calls *live, bool frozen, struct error *error);
/* Over the last second or two. */
double live_calls_rate(const struct live_calls *live, const struct call_row *row);
static inline bool live_calls_have_orders(const struct live_calls *live)
{
    return live->waiting.list.count || (live->is_busy && live->taken.list.count);
}
