/* plan SYSFS METRICS: a line for each event that the metrics need, with its type, config, scale,
 * group and number of parts; and a last one if they need whole cores. */
#include <stdio.h>

#include "metric/planning.h"

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    CLEANUP(catalog_close) struct catalog catalog;
    CLEANUP(machine_free) struct machine machine;
    CLEANUP(plan_free) struct plan plan = {0};
    struct event_source source = {&catalog, &machine};
    struct error error;
    catalog_open(&catalog, argv[1]);
    machine_load(&machine, argv[1]);
    if (!plan_add_metrics(&plan, source, NULL, argv[2], true, &error))
        return 1;
    plan_join_metrics(&plan, NULL);
    ARRAY_EACH(planned, plan.events) {
        const struct event *event = &planned->event;
        printf("%s %u %ju %g %zu %zu\n", event->name, event->parts->code.type,
               (uintmax_t)event->parts->code.config[0], event->scale > 0 ? event->scale : 1,
               planned->group, event->part_count);
    }
    if (plan_needs_whole_cores(&plan, source))
        puts("whole-cores 0 0 0 0 0");
    return 0;
}
