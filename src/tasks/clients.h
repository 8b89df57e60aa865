/* The TCP ports on which processes listen, and the clients there that wait for an answer.
 * The main thread. */
#pragma once

#include "base/table.h"
#include "tasks/procfs.h"
#include "tasks/talk.h"

enum { MOST_LISTENERS = 4 };

struct listener {
    uint8_t family;
    uint16_t port; /* in the network's order, as is the address */
    uint32_t address[4];
};

struct known_talk {
    uint64_t key; /* the kernel's cookie for the socket */
    struct talk talk;
};

struct talks {
    TABLE(struct known_talk) all;
};

/* A zeroed one has none. */
struct listeners {
    bool may_serve; /* on a port of TCP or UDP or on a Unix socket; or we cannot tell */
    struct listener list[MOST_LISTENERS];
    size_t count;
    int table;          /* of their network namespace; open only while there are any */
    struct talks talks; /* at the last count */
};

struct waiting_clients {
    unsigned count;
    uint64_t longest_ns;
};

/* Replaces what it held. Only the first descriptors of the first processes are looked at. */
void listeners_find(struct listeners *listeners, const struct id_list *processes);
struct waiting_clients listeners_count_waiting(struct listeners *listeners);
void listeners_close(struct listeners *listeners);
