/* Whether a TCP client waits for an answer, by how its connection has changed between two readings.
 * No byte of it is seen, so in doubt it does not. Plain values. */
#pragma once

#include <linux/tcp.h>
#include <stdbool.h>
#include <stdint.h>

/* One reading. */
struct talk {
    uint32_t words, answers, acknowledgements; /* segments so far */
    uint32_t silent_ms;                        /* since the client's last word */
    uint64_t asked_bytes, answered_bytes;
    bool has_last_word, waits;
};

/* Of an accepted connection. `before` is NULL for one that is seen for the first time. */
struct talk talk_judge(const struct tcp_info *connection, uint32_t unread_bytes,
                       const struct talk *before);
