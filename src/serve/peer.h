/* Who is at the other end of a connection on loopback. Any thread. */
#pragma once

#include <stdbool.h>

/* Whether that user could read the folder without us: root, our own user, its owner or its group.
 */
bool peer_may_read(int connection, const char *folder);
