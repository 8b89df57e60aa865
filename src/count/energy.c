#include "count/energy.h"

#include "base/text.h"

static void open_domain(struct energy_gauge *gauge, struct catalog *catalog,
                        enum energy_domain domain)
{
    struct plan *plan = &gauge->plans[domain];
    struct error error;
    char name[64];
    text_format(name, sizeof name, "power/%s/", energy_events[domain]);
    if (!plan_add(plan, catalog, name, &error) || !plan->events.items->event.whole_machine)
        return;
    CPUS_EACH(cpu, plan->events.items->event.parts->cpus) {
        struct counters set;
        if (!counters_open(&set, plan, (struct placement){.cpu = cpu, .sockets = true}, &error))
            return;
        counters_enable(&set, true);
        ARRAY_PUSH(gauge->sets, set);
    }
}

static double take_joules(struct energy_gauge *gauge, enum energy_domain domain)
{
    const struct plan *plan = &gauge->plans[domain];
    struct count_tally tally = {0};
    ARRAY_EACH(set, gauge->sets) {
        if (set->plan == plan)
            counters_read(set, &tally);
    }
    return tally.measured ? tally.scaled * plan->events.items->event.scale
                          : powercap_take(&gauge->powercap, domain);
}

void energy_gauge_read(struct energy_gauge *gauge, struct catalog *catalog)
{
    uint64_t now_ns = clock_now_ns();
    powercap_poll(&gauge->powercap);
    for (enum energy_domain domain = 0; domain < ENERGY_DOMAINS; domain++) {
        if (gauge->read_ns)
            gauge->watts[domain] =
                take_joules(gauge, domain) / seconds_from_ns(now_ns - gauge->read_ns);
        else
            open_domain(gauge, catalog, domain);
    }
    if (!gauge->read_ns && !gauge->sets.count)
        powercap_open(&gauge->powercap, "/sys");
    gauge->read_ns = now_ns;
}

void energy_gauge_close(struct energy_gauge *gauge)
{
    ARRAY_EACH(set, gauge->sets)
        counters_close(set);
    ARRAY_FREE(gauge->sets);
    for (size_t domain = 0; domain < ENERGY_DOMAINS; domain++)
        plan_free(&gauge->plans[domain]);
    powercap_close(&gauge->powercap);
}
