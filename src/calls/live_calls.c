#include "calls/live_calls.h"

#include "base/clock.h"

#define LOOK_NS (250 * NS_PER_MS)
/* New probes may cost far too much. */
#define FIRST_LOOK_NS (70 * NS_PER_MS)

static void plan_counters(struct plan *plan, struct catalog *catalog)
{
    struct error ignored;
    plan_add(plan, catalog, "cycles:u,cache-misses:u,page-faults", &ignored);
    plan_settle(plan, true, &ignored);
    for (size_t i = plan->events.count; i-- > 0;)
        if (!planned_follows_tasks(&plan->events.items[i]))
            ARRAY_REMOVE(plan->events, i, 1);
    for (size_t i = 0; i < plan->events.count; i++)
        plan->events.items[i].group = i;
}

static bool obey(struct call_tracer *tracer, const struct call_order *order, struct error *error)
{
    if (order->kind == ORDER_TOGGLE)
        return call_tracer_toggle(tracer, order->module, order->pid, order->number, error);
    if (order->kind == ORDER_SYSTEM_CALLS)
        return call_tracer_set_system_calls(tracer, order->number, error);
    if (order->kind == ORDER_REMOVE)
        call_tracer_remove(tracer, (uint32_t)order->number);
    else
        call_tracer_start(tracer);
    return true;
}

static void look(struct job *job)
{
    struct live_calls *live = (struct live_calls *)job;
    live->has_failed = false;
    ARRAY_EACH(order, live->taken.list)
        live->has_failed |= !obey(&live->tracer, order, &live->error);
    call_tracer_maintain(&live->tracer);
    call_tracer_read(&live->tracer, &live->fresh);
}

struct live_calls *live_calls_open(const struct target *target, struct catalog *catalog,
                                   size_t memory_bytes, int bell)
{
    struct live_calls *live = memory_zeroed(1, sizeof *live);
    live->job.run = look;
    worker_open(&live->worker, "pmutop-calls", bell);
    plan_counters(&live->counters, catalog);
    call_tracer_open(&live->tracer,
                     &(struct call_request){target, &live->counters, DEFAULT_MOST_COST_PCT, false,
                                            memory_bytes});
    return live;
}

static void free_orders(struct call_orders *orders)
{
    ARRAY_EACH(order, orders->list) {
        if (order->module)
            module_free(order->module);
    }
    ARRAY_FREE(orders->list);
}

static void keep_job(struct job *job)
{
    (void)job;
}

void live_calls_close(struct live_calls *live)
{
    if (!live)
        return;
    worker_close(&live->worker, keep_job);
    call_tracer_close(&live->tracer);
    free_orders(&live->waiting);
    free_orders(&live->taken);
    call_table_free(&live->table);
    call_table_free(&live->earlier);
    call_table_free(&live->next_earlier);
    call_table_free(&live->fresh);
    plan_free(&live->counters);
    free(live);
}

void live_calls_order(struct live_calls *live, struct call_order order)
{
    ARRAY_PUSH(live->waiting.list, order);
}

static size_t count_taken_off(const struct call_table *table)
{
    size_t count = 0;
    ARRAY_EACH(row, table->rows)
        count += row->is_taken_off;
    return count;
}

static void move_table(struct call_table *to, struct call_table *from)
{
    call_table_free(to);
    *to = *from;
    *from = (struct call_table){0};
}

static enum call_news take_table(struct live_calls *live, bool frozen, struct error *error)
{
    bool has_changed =
        live->taken.list.count || count_taken_off(&live->fresh) > count_taken_off(&live->table);
    bool measures = live->fresh.rows.count || live->fresh.has_system_calls;
    live->is_busy = false;
    live->due_ns =
        measures && !live->has_ended ? clock_now_ns() + (has_changed ? FIRST_LOOK_NS : LOOK_NS) : 0;
    if (live->taken.list.count) { /* a slot may be another function's now */
        call_table_free(&live->earlier);
        call_table_free(&live->next_earlier);
        call_table_free(&live->table);
    }
    free_orders(&live->taken);
    *error = live->error;
    if (frozen && !has_changed) {
        call_table_free(&live->fresh);
        return NO_CALL_NEWS;
    }
    if (!live->next_earlier.rows.count || live->table.seconds >= live->next_earlier.seconds + 1) {
        move_table(&live->earlier, &live->next_earlier);
        move_table(&live->next_earlier, &live->table);
    }
    move_table(&live->table, &live->fresh);
    return live->has_failed ? CALLS_REFUSED : has_changed ? CALLS_CHANGED : CALLS_COUNTED;
}

enum call_news live_calls_update(struct live_calls *live, bool frozen, struct error *error)
{
    enum call_news news =
        worker_take(&live->worker) ? take_table(live, frozen, error) : NO_CALL_NEWS;
    if (!live->is_busy &&
        (live->waiting.list.count || (live->due_ns && clock_now_ns() >= live->due_ns))) {
        live->taken = live->waiting;
        live->waiting = (struct call_orders){0};
        live->is_busy = true;
        live->due_ns = 0;
        worker_submit(&live->worker, &live->job);
    }
    return news;
}

double live_calls_rate(const struct live_calls *live, const struct call_row *row)
{
    ARRAY_EACH(before, live->earlier.rows) {
        if (before->slot == row->slot && !before->object == !row->object &&
            before->seconds < row->seconds && !live->has_ended)
            return (double)(row->count - before->count) / (row->seconds - before->seconds);
    }
    return row->seconds > 0 ? (double)row->count / row->seconds : 0;
}
