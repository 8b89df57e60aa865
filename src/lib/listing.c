/* The list of the events that can be counted. */
#include "event/generic.h"
#include "event/native.h"
#include "event/trial.h"
#include "lib/guard.h"

struct listing {
    pmutop_visitor *visit;
    void *context;
    struct catalog catalog;
};

static void visit_entry(void *context, const struct event_entry *entry)
{
    const struct listing *listing = context;
    listing->visit(entry->name, entry->description ? entry->description : "", listing->context);
}

static void visit_if_it_counts(void *context, const struct event_entry *entry)
{
    struct listing *listing = context;
    CLEANUP(event_list_free) struct event_list parsed = {0};
    struct error error;
    if (catalog_parse(&listing->catalog, entry->name, &parsed, &error) &&
        parsed.events.count == 1 && !event_try_alone(parsed.events.items, false))
        visit_entry(listing, entry);
}

static bool list(void *context, struct error *error)
{
    struct listing *listing = context;
    /* While one hardware event is open, the kernel keeps its buffers for all the others. */
    AUTO_CLOSE int holder __attribute__((unused)) = event_open_cycles();
    (void)error;
    catalog_open(&listing->catalog, "/sys");
    generic_each(visit_if_it_counts, listing);
    pmus_each_event(&listing->catalog.pmus, visit_if_it_counts, listing);
    if (machine_has_counters()) /* there can be thousands, too many to try */
        native_each(visit_entry, listing);
    catalog_close(&listing->catalog);
    return true;
}

int pmutop_each_event(pmutop_visitor *visit, void *context)
{
    struct listing listing = {visit, .context = context};
    return visit ? guarded(list, &listing) : refuse(PMUTOP_INVALID, "the visitor is NULL");
}
