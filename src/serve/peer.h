/* Who is at the other end of a connection on loopback. Any thread. */
#pragma once

#include <stdbool.h>

/* Whether that user is root or our own, or could read the folder and its files by their modes. */
bool peer_may_read(int connection, const char *folder);
