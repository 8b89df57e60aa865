#include "fuzz.h"

#include "event/catalog.h"

FUZZ
{
    static struct catalog catalog;
    static bool opened;
    if (!opened) {
        catalog_open(&catalog, "/sys");
        /* Each wrong name would be compared with every tracepoint. */
        catalog.tracefs_tried = true;
        catalog.tracefs = -1;
    }
    opened = true;
    AUTO_FREE char *text = fuzz_text(data, size);
    CLEANUP(event_list_free) struct event_list list = {0};
    struct error error;
    if (catalog_parse(&catalog, text, &list, &error)) {
        ARRAY_EACH(event, list.events)
            event_attr(event, event->part_count - 1);
    }
    return 0;
}
