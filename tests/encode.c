/* Prints how an event list is encoded on the machine that a sysfs tree describes, as JSON:
 * encode SYSFS EVENTS */
#include "event/catalog.h"
#include "report/json_values.h"

static json_t *describe_part(const struct event *event, size_t part)
{
    struct perf_event_attr attr = event_attr(event, part);
    char cpus[128] = "all";
    if (event->parts[part].cpus)
        cpus_format(event->parts[part].cpus, cpus, sizeof cpus);
    return json_pack("{si so so so si si si si si si ss si}", "type", (int)attr.type, "config",
                     json_count(attr.config), "config1", json_count(attr.config1), "config2",
                     json_count(attr.config2), "exclude_user", (int)attr.exclude_user,
                     "exclude_kernel", (int)attr.exclude_kernel, "exclude_hv", (int)attr.exclude_hv,
                     "exclude_idle", (int)attr.exclude_idle, "pinned", (int)attr.pinned,
                     "precise_ip", (int)attr.precise_ip, "cpus", cpus, "weight",
                     (int)event->parts[part].weight);
}

static json_t *describe(const struct event *event)
{
    json_t *parts = json_array();
    for (size_t part = 0; part < event->part_count; part++)
        json_array_append_new(parts, describe_part(event, part));
    return json_pack("{ss sb so so sf ss ss so}", "name", event->name, "member",
                     event->joins_previous, "period", json_count(event->period), "freq",
                     json_count(event->frequency), "scale", event->scale, "unit", event->unit,
                     "only_on", event->only_on, "parts", parts);
}

int main(int argc, char **argv)
{
    CLEANUP(event_list_free) struct event_list list = {0};
    CLEANUP(catalog_close) struct catalog catalog;
    struct error error;
    catalog_open(&catalog, argc > 1 ? argv[1] : "/sys");
    if (!catalog_parse(&catalog, argc > 2 ? argv[2] : "", &list, &error)) {
        fprintf(stderr, "%s; %s\n", error.cause, error.fix);
        return 2;
    }
    json_t *events = json_array();
    ARRAY_EACH(event, list.events)
        json_array_append_new(events, describe(event));
    json_write_document(events, stdout);
    return 0;
}
