/* Asks the kernel's table of sockets, as ss does, and touches none of them. */
#pragma once

#include <linux/inet_diag.h>
#include <linux/tcp.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum socket_state {
    SOCKET_IN_ANY_STATE,
    SOCKET_ESTABLISHED,
    SOCKET_UNCONNECTED = 7,
    SOCKET_LISTENING = 10
};

struct socket_choice {
    uint8_t family, protocol;
    enum socket_state state;
    uint16_t port; /* in the network's order; 0 stands for any */
};

/* Of the Unix sockets only those with a name are found, and only their inodes. Only a TCP
 * connection has details. */
typedef void socket_visitor(void *context, const struct inet_diag_msg *found,
                            const struct tcp_info *details);

/* A descriptor for the table of this process's network namespace; or -1. */
int socket_table_open(pid_t pid);
/* False if the kernel does not tell. */
bool socket_table_each(int table, struct socket_choice choice, socket_visitor *visit,
                       void *context);
