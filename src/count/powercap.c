#include "count/powercap.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"

const char *const energy_events[ENERGY_DOMAINS] = {"energy-pkg", "energy-ram"};

int powercap_domain_of(const char *event_name)
{
    for (int domain = 0; domain < ENERGY_DOMAINS; domain++)
        if (text_equal(event_name, energy_events[domain]))
            return domain;
    return -1;
}

void powercap_open(struct powercap *powercap, const char *sysfs)
{
    AUTO_CLOSEDIR DIR *zones = directory_open_at(AT_FDCWD, "%s/class/powercap", sysfs);
    *powercap = (struct powercap){0};
    for (const char *entry; (entry = directory_next(zones));) {
        struct powercap_zone zone;
        char name[64];
        text_format(zone.path, sizeof zone.path, "%s/class/powercap/%s", sysfs, entry);
        /* AMD's have this name too; intel-rapl-mmio shows a package a second time. */
        if (!text_starts_with(entry, "intel-rapl:") ||
            !file_read(name, sizeof name, "%s/name", zone.path) ||
            !(text_starts_with(name, "package-") || text_equal(name, "dram")))
            continue;
        zone.domain = text_equal(name, "dram") ? ENERGY_DRAM : ENERGY_PACKAGE;
        zone.range_uj = file_read_number(0, "%s/max_energy_range_uj", zone.path);
        zone.last_uj = file_read_number(-1, "%s/energy_uj", zone.path);
        powercap->refused |= zone.last_uj < 0;
        if (zone.last_uj >= 0)
            ARRAY_PUSH(powercap->zones, zone);
    }
}

bool powercap_has(const struct powercap *powercap, enum energy_domain domain)
{
    ARRAY_EACH(zone, powercap->zones) {
        if (zone->domain == domain)
            return true;
    }
    return false;
}

void powercap_poll(struct powercap *powercap)
{
    ARRAY_EACH(zone, powercap->zones) {
        int64_t now_uj = file_read_number(zone->last_uj, "%s/energy_uj", zone->path);
        int64_t step_uj = now_uj - zone->last_uj + (now_uj < zone->last_uj ? zone->range_uj : 0);
        powercap->joules[zone->domain] += (double)MAX(step_uj, 0) / 1e6;
        zone->last_uj = now_uj;
    }
}

double powercap_take(struct powercap *powercap, enum energy_domain domain)
{
    double joules = powercap->joules[domain];
    powercap->joules[domain] = 0;
    return joules;
}

void powercap_close(struct powercap *powercap)
{
    ARRAY_FREE(powercap->zones);
}
