/* The totals of each service in stores of history, in Prometheus's text format. Each writing reads
 * only what the stores have gained. A zeroed one is closed. One thread at a time. */
#pragma once

#include <stdio.h>

#include "base/table.h"
#include "history/files.h"

struct metric_series {
    struct series_key {
        uint32_t host, service, event; /* names */
    } key;
    uint64_t total;  /* of periods, since the server began */
    uint64_t recent; /* in the last minute of its store */
    uint64_t recent_samples;
    double last; /* a second, in the last step */
};

struct served_store {
    struct history history;
    uint64_t read_ns;
    uint32_t host; /* plus one; 0 until it is known */
};

struct metrics {
    ARRAY(struct served_store) stores;
    struct pool names;
    TABLE(struct metric_series) series;
    size_t service_count;
};

/* On failure too, the caller calls metrics_close(). */
bool metrics_open(struct metrics *metrics, const char *const *paths, size_t count,
                  struct error *error);
/* Writes nothing on failure. */
bool metrics_write(struct metrics *metrics, FILE *out, struct error *error);
void metrics_close(struct metrics *metrics);
