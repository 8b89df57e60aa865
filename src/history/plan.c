#include "history/plan.h"

struct planning {
    struct history_plan *plan;
    const struct history *history;
    int wanted;
};

static void add_piece(struct history_plan *plan, struct history_file file, struct time_range time)
{
    struct history_piece *last = plan->pieces.count ? &ARRAY_LAST(plan->pieces) : NULL;
    if (last && last->file.level == file.level && last->time.end_ns == time.begin_ns &&
        last->file.time.begin_ns == file.time.begin_ns)
        last->time.end_ns = time.end_ns;
    else
        ARRAY_PUSH(plan->pieces, (struct history_piece){file, time});
}

static bool is_kept_finer(const struct history *history, int level, struct time_range time)
{
    while (level-- > 0)
        if (history_covers(history, level, time))
            return true;
    return false;
}

/* The steps of a summary end wherever its slots do, though a slot may have several. */
static void add_level(const struct planning *planning, int level, // NOLINT(misc-no-recursion)
                      struct time_range time)
{
    uint64_t done_ns = time.begin_ns;
    if (level < 0 || !time_range_length_ns(time))
        return;
    HISTORY_EACH(file, planning->history, level, time) {
        struct time_range own = time_range_overlap(file->time, time);
        add_level(planning, level - 1, (struct time_range){done_ns, own.begin_ns});
        for (done_ns = own.begin_ns; done_ns < own.end_ns;) {
            struct time_range slot = file->time;
            if (level)
                slot = time_range_overlap(
                    slot, time_range_around(done_ns, history_levels[level].step_ns));
            struct time_range part = time_range_overlap(slot, own);
            bool fits = time_range_length_ns(part) == time_range_length_ns(slot) &&
                        level <= planning->wanted;
            if (fits || !is_kept_finer(planning->history, level, slot))
                add_piece(planning->plan, *file, part);
            else
                add_level(planning, level - 1, part);
            done_ns = part.end_ns;
        }
    }
    add_level(planning, level - 1, (struct time_range){done_ns, time.end_ns});
}

void history_plan_add(struct history_plan *plan, const struct history *history,
                      struct time_range time, int wanted)
{
    add_level(&(struct planning){plan, history, wanted}, HISTORY_LEVELS - 1, time);
}

/* A file is unpacked whole, which is about a quarter of the work. */
uint64_t history_plan_rows(const struct history_plan *plan)
{
    double rows = 0;
    ARRAY_EACH(piece, plan->pieces)
        rows +=
            (double)piece->file.rows * (0.25 + 0.75 * (double)time_range_length_ns(piece->time) /
                                                   (double)time_range_length_ns(piece->file.time));
    return (uint64_t)rows;
}

void history_plan_free(struct history_plan *plan)
{
    ARRAY_FREE(plan->pieces);
}
