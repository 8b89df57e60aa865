/* Energy from the powercap files, for machines without the `power` PMU. A zeroed one has no zones.
 * One thread at a time. */
#pragma once

#include <stdint.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/error.h"

enum energy_domain { ENERGY_PACKAGE, ENERGY_DRAM, ENERGY_DOMAINS };

/* A counter can wrap in a few minutes, and two wraps look like one. */
#define POWERCAP_PERIOD_NS (10 * NS_PER_S)

struct powercap_zone {
    char path[320];
    enum energy_domain domain;
    int64_t range_uj, last_uj;
};

struct powercap {
    ARRAY(struct powercap_zone) zones; /* those that can be read */
    double joules[ENERGY_DOMAINS];     /* not yet taken */
    bool refused;                      /* there are zones that only root can read */
};

/* The `power` PMU's name for each domain. */
extern const char *const energy_events[ENERGY_DOMAINS];
/* The domain of such an event, or -1. */
int powercap_domain_of(const char *event_name);

/* `sysfs` is "/sys", or a tree that describes another machine. */
void powercap_open(struct powercap *powercap, const char *sysfs);
bool powercap_has(const struct powercap *powercap, enum energy_domain domain);
void powercap_poll(struct powercap *powercap);
/* The joules of all sockets up to the last poll, since they were last taken. */
double powercap_take(struct powercap *powercap, enum energy_domain domain);
void powercap_close(struct powercap *powercap);
