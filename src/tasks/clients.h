/* The TCP ports on which processes listen, and the clients there that wait for an answer. It reads
 * the kernel's table of sockets, as ss does, and touches none of them. The main thread. */
#pragma once

#include <linux/tcp.h>

#include "tasks/procfs.h"

enum { MOST_LISTENERS = 4 };

struct listener {
    uint8_t family;
    uint16_t port; /* in the network's order, as is the address */
    uint32_t address[4];
};

/* A zeroed one has none, and is not known. */
struct listeners {
    bool is_known; /* we may see the processes' sockets */
    struct listener list[MOST_LISTENERS];
    size_t count;
    int table; /* of their network namespace; open only while there are any */
};

struct waiting_clients {
    unsigned count;
    uint64_t longest_ns;
};

/* Replaces what it held. Only the first descriptors of the first processes are looked at. */
void listeners_find(struct listeners *listeners, const struct id_list *processes);
struct waiting_clients listeners_count_waiting(const struct listeners *listeners);
void listeners_close(struct listeners *listeners);

/* Whether the last data on an accepted connection came from the client. */
bool client_awaits_answer(const struct tcp_info *connection);
