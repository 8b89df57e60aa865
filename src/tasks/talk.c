#include "tasks/talk.h"

#include "base/memory.h"

/* What was read and has gone unanswered for longer is most likely not meant to be answered. */
enum { LONGEST_WAIT_MS = 10000 };
/* A client's reflex takes no longer, beside the round trip; and heartbeats are further apart. */
enum { REFLEX_MS = 40, LIVELY_MS = 1000 };
/* A pong, or an acknowledgement of HTTP/2, is no larger, with TLS. Answers of the second size make
 * a client with flow control ask for more of them. */
enum { HEARTBEAT_BYTES = 48, WINDOW_BYTES = 16384 };

/* The times are ages, in whole ticks of the kernel's clock. Within one tick the order shows only in
 * a client whose requests carry its acknowledgements: if all is acknowledged, and hardly ever by a
 * bare segment, a request has come since. */
static bool client_spoke_last(const struct tcp_info *connection, const struct talk *now,
                              const struct talk *before)
{
    if (!now->answers || now->silent_ms != connection->tcpi_last_data_sent)
        return now->words && (!now->answers || now->silent_ms < connection->tcpi_last_data_sent);
    return before && now->silent_ms == connection->tcpi_last_ack_recv &&
           !connection->tcpi_unacked &&
           now->acknowledgements - before->acknowledgements <= (now->words - before->words) / 4;
}

/* A request is a head and at most a body, and the next comes only after an answer. One that follows
 * the answer at once is the hardest to tell from an acknowledgement: it takes a lively exchange in
 * which each word is answered. */
static bool is_request(const struct tcp_info *connection, const struct talk *now,
                       const struct talk *before)
{
    if (!before)
        return !now->answers && now->words <= 2;
    uint64_t words = now->words - before->words;
    uint64_t answers = now->answers - before->answers;
    bool is_reflex = now->answers && connection->tcpi_last_data_sent - now->silent_ms <=
                                         REFLEX_MS + connection->tcpi_min_rtt / 500;
    if (!words || words > (answers + !before->has_last_word) * (is_reflex ? 1 : 2))
        return false;
    if (now->asked_bytes - before->asked_bytes > words * HEARTBEAT_BYTES &&
        (!is_reflex || words == 1))
        return true;
    return is_reflex && before->has_last_word && words <= answers &&
           MAX(now->silent_ms, before->silent_ms) <= LIVELY_MS &&
           now->answered_bytes - before->answered_bytes < words * WINDOW_BYTES;
}

struct talk talk_judge(const struct tcp_info *connection, uint32_t unread_bytes,
                       const struct talk *before)
{
    struct talk now = {connection->tcpi_data_segs_in,
                       connection->tcpi_data_segs_out,
                       connection->tcpi_segs_in - connection->tcpi_data_segs_in,
                       connection->tcpi_last_data_recv,
                       connection->tcpi_bytes_received,
                       .answered_bytes = connection->tcpi_bytes_acked};
    if (before && now.asked_bytes == before->asked_bytes && now.answers == before->answers) {
        now.has_last_word = before->has_last_word;
        now.waits = before->waits;
    } else {
        now.has_last_word = client_spoke_last(connection, &now, before);
        now.waits = now.has_last_word && is_request(connection, &now, before);
    }
    now.waits = unread_bytes || (now.waits && now.silent_ms <= LONGEST_WAIT_MS);
    return now;
}
