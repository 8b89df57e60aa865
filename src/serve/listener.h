/* The one socket that the server listens on. One thread. */
#pragma once

#include <sys/socket.h>

#include "base/error.h"

struct listener {
    struct sockaddr_storage address;
    socklen_t size;
    bool is_loopback;
    char name[128];
};

/* "PORT" for loopback, "HOST:PORT", "[IPV6]:PORT", or ":PORT" for every address. */
bool listener_resolve(struct listener *listener, const char *text, struct error *error);
/* Gives the socket, or -1. The name then has the port, even if 0 was asked for. */
int listener_open(struct listener *listener, struct error *error);
