#include "history/keeper.h"

#include <errno.h>

#include "history/merging.h"

enum { BLOCK_BYTES = 4096 };

static uint64_t on_disk(uint64_t bytes)
{
    return (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

static bool is_kept_elsewhere(const struct history *history, struct history_file file)
{
    for (int level = 0; level < file.level; level++)
        if (history_touches(history, level, file.time)) /* it would only be made again */
            return false;
    for (int level = file.level + 1; level < HISTORY_LEVELS; level++)
        if (history_covers(history, level, file.time))
            return true;
    return false;
}

/* The oldest of the level that is furthest above its share, if a summary has its time. Else the
 * oldest of all. */
static const struct history_file *choose_leaving(const struct history *history,
                                                 const uint64_t bytes[HISTORY_LEVELS])
{
    const struct history_file *spare = NULL;
    const struct history_file *oldest = NULL;
    for (int level = 0; level < HISTORY_LEVELS; level++) {
        const struct history_file *first = history->levels[level].list.items;
        if (!history->levels[level].list.count)
            continue;
        if (!oldest || first->time.end_ns <= oldest->time.begin_ns)
            oldest = first;
        if (is_kept_elsewhere(history, *first) &&
            (!spare || bytes[level] / history_levels[level].disk_share >
                           bytes[spare->level] / history_levels[spare->level].disk_share))
            spare = first;
    }
    return spare ? spare : oldest;
}

static void make_room(struct history_keeper *keeper, uint64_t wanted_bytes)
{
    uint64_t bytes[HISTORY_LEVELS] = {0};
    uint64_t total = on_disk(wanted_bytes);
    for (int level = 0; level < HISTORY_LEVELS; level++) {
        ARRAY_EACH(file, keeper->history.levels[level].list)
            bytes[level] += on_disk(file->bytes);
        total += bytes[level];
    }
    for (const struct history_file *file;
         total > keeper->most_bytes && (file = choose_leaving(&keeper->history, bytes));) {
        bytes[file->level] -= on_disk(file->bytes);
        total -= on_disk(file->bytes);
        history_remove(&keeper->history, *file);
    }
}

static bool write_chunk(struct history_keeper *keeper, int level, const struct chunk_head *head,
                        const struct chunk *chunk, struct error *error)
{
    CLEANUP(memory_stream_free) struct memory_stream packed;
    chunk_file_begin(memory_stream_open(&packed));
    chunk_file_add(packed.stream, head, chunk);
    const char *bytes = memory_stream_text(&packed);
    if (on_disk(packed.size) > keeper->most_bytes)
        return fail(error, EFBIG, "a single chunk is larger than --max-disk");
    make_room(keeper, packed.size);
    return history_write(&keeper->history, history_file_of(level, head, chunk, packed.size), bytes,
                         error);
}

/* A clock that has leapt ahead may be wrong. So the time that the store lacks makes nothing old,
 * until there has been some history after it. Returns the oldest time that may stay. */
static uint64_t remove_old(struct history_keeper *keeper, uint64_t now_ns)
{
    uint64_t believed_ns = now_ns - MIN(now_ns, MIN(NS_PER_HOUR, keeper->keep_ns / 24));
    uint64_t last_ns = history_end_before(&keeper->history, believed_ns);
    now_ns = last_ns && last_ns + NS_PER_HOUR < believed_ns ? last_ns : now_ns;
    uint64_t oldest_ns = now_ns - MIN(now_ns, keeper->keep_ns);
    for (int level = 0; level < HISTORY_LEVELS; level++) {
        const struct history_files *files = &keeper->history.levels[level];
        while (files->list.count && files->list.items->time.begin_ns < oldest_ns)
            history_remove(&keeper->history, *files->list.items);
    }
    return oldest_ns;
}

bool keeper_add(struct history_keeper *keeper, const struct chunk_head *head,
                const struct chunk *chunk, struct error *error)
{
    for (int level = 0; level < HISTORY_LEVELS; level++)
        if (history_touches(&keeper->history, level, head->span))
            return fail(error, EEXIST,
                        "the clock has been set back to a time that the store has already");
    remove_old(keeper, head->span.end_ns);
    return write_chunk(keeper, 0, head, chunk, error);
}

/* The time of the files that follow each other without a gap from this one on, within a window. */
static struct time_range run_from(const struct history *history, const struct history_file *first,
                                  struct time_range window, uint64_t most_rows)
{
    struct time_range run = {MAX(first->time.begin_ns, window.begin_ns), 0};
    run.end_ns = run.begin_ns;
    HISTORY_EACH(file, history, first->level, ((struct time_range){run.begin_ns, window.end_ns})) {
        if (file->time.begin_ns > run.end_ns || file->rows > most_rows)
            break;
        run.end_ns = MIN(file->time.end_ns, window.end_ns);
    }
    return run;
}

/* Moves `*done_ns` on, unless the files have changed meanwhile. */
static bool merge(struct history_keeper *keeper, int level, struct time_range time,
                  uint64_t *done_ns, struct error *error)
{
    CLEANUP(merged_free) struct merged merged = {0};
    enum history_reading reading = history_merge(&keeper->history, level, time, &merged, error);
    if (reading != HISTORY_READ)
        return reading == HISTORY_CHANGED;
    *done_ns = merged.head.span.end_ns;
    return (!level && merged.file_count == 1) ||
           write_chunk(keeper, level, &merged.head, chunk_sum_finish(&merged.sum), error);
}

/* Each file repeats its names, so few are smaller than many. The windows grow, so that a sample is
 * written again only a few times. */
static bool join_short_files(struct history_keeper *keeper, uint64_t window_ns, uint64_t written_ns,
                             struct error *error)
{
    uint64_t end_ns = time_range_around(written_ns, window_ns).begin_ns;
    const struct history *history = &keeper->history;
    uint64_t done_ns = end_ns - MIN(end_ns, window_ns);
    for (const struct history_file *first;
         (first = history_file_in(history, 0, (struct time_range){done_ns, end_ns}, NULL));) {
        struct time_range run = run_from(history, first, (struct time_range){done_ns, end_ns},
                                         history_levels->most_rows / 2);
        if (run.end_ns <= first->time.end_ns)
            done_ns = first->time.end_ns;
        else if (!merge(keeper, 0, run, &done_ns, error))
            return false;
    }
    return true;
}

static bool summarize(struct history_keeper *keeper, int level, struct time_range time,
                      struct error *error)
{
    const struct history *history = &keeper->history;
    uint64_t window_ns = history_levels[level].window_ns;
    time = (struct time_range){time_range_around(time.begin_ns, window_ns).end_ns,
                               time_range_around(time.end_ns, window_ns).begin_ns};
    for (const struct history_file *first;
         time_range_length_ns(time) && (first = history_file_in(history, level - 1, time, NULL));) {
        time.begin_ns = MAX(time.begin_ns, first->time.begin_ns);
        struct time_range window = {time.begin_ns,
                                    time_range_around(time.begin_ns, window_ns).end_ns};
        const struct history_file *done = history_file_in(history, level, window, NULL);
        if (done && done->time.begin_ns <= time.begin_ns) {
            time.begin_ns = done->time.end_ns;
            continue;
        }
        window.end_ns = done ? done->time.begin_ns : window.end_ns;
        if (!merge(keeper, level, run_from(history, first, window, UINT64_MAX), &time.begin_ns,
                   error))
            return false;
    }
    return true;
}

static void remove_all(struct history *history, struct history_files *files)
{
    ARRAY_EACH(file, files->list)
        history_remove(history, *file);
    files->list.count = 0;
}

bool keeper_tidy(struct history_keeper *keeper, uint64_t written_ns, struct error *error)
{
    /* A file goes whole, so none may be a large part of what is to be kept. */
    enum { FEWEST_WINDOWS_KEPT = 4 };
    static const uint64_t windows_ns[] = {NS_PER_MINUTE, 10 * NS_PER_MINUTE, NS_PER_HOUR};
    struct history *history = &keeper->history;
    uint64_t longest_ns = keeper->keep_ns / FEWEST_WINDOWS_KEPT;
    bool is_done = true;
    history_scan(history);
    remove_all(history, &history->replaced);
    struct time_range kept = {remove_old(keeper, written_ns), written_ns};
    make_room(keeper, 0);
    for (size_t i = 0; is_done && i < COUNT_OF(windows_ns) && windows_ns[i] <= longest_ns; i++)
        if (written_ns / windows_ns[i] != keeper->tidied_ns / windows_ns[i])
            is_done = join_short_files(keeper, windows_ns[i], written_ns, error);
    keeper->tidied_ns = written_ns;
    for (int level = 1; is_done && level < HISTORY_LEVELS; level++)
        if (history_levels[level].window_ns <= longest_ns)
            is_done = summarize(keeper, level, kept, error);
    remove_all(history, &history->damaged);
    return is_done;
}
