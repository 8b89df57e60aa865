/* The HTTP server of `pmutop serve`. Each request has a thread of the library's. The functions here
 * are the main thread's. */
#pragma once

#include <stddef.h>

#include "base/error.h"

enum { LONGEST_TOKEN = 256 };

/* What it points to outlives the server. */
struct server_setup {
    const char *const *stores;
    size_t store_count;
    const char *address;
    char token[LONGEST_TOKEN + 1]; /* empty for none */
};

struct server;

/* NULL on failure. */
struct server *server_open(const struct server_setup *setup, struct error *error);
/* With the port that was chosen, if it was 0. */
const char *server_address(const struct server *server);
/* Call it every second or so. */
void server_end_slow_requests(struct server *server);
void server_close(struct server *server);
