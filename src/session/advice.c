#include "session/advice.h"

#include "base/text.h"
#include "query/query.h"
#include "tasks/command.h"

/* Nanoseconds or cycles; below this, the last unfinished periods explain any shortfall. */
#define LEAST_WORTH_JUDGING UINT64_C(200000000)

static bool falls_short(const struct profile_event *event)
{
    return event->counted > LEAST_WORTH_JUDGING && !event->lost && !event->throttled &&
           event->unscaled_period < event->counted / 3 * 2;
}

static void advise_on_coverage(const struct profile *profile, struct notes *notes)
{
    ARRAY_EACH(event, profile->events) {
        if (event->dropped || !falls_short(event))
            continue;
        bool has_kernel_time = event->role == ROLE_CLOCK && event->excludes_kernel;
        notes_set(notes, "coverage",
                  "samples explain only %.0f%% of the target's CPU time; the rest is in %sthreads "
                  "too short to sample. Run with sudo (for BPF), or raise -F",
                  percent_of(event->unscaled_period, event->counted),
                  has_kernel_time ? "the kernel or in " : "");
        return;
    }
    notes_remove(notes, "coverage");
}

static void advise_on_silence(const struct profile *profile, struct notes *notes)
{
    char names[256] = "";
    size_t count = 0;
    bool precise = false;
    ARRAY_EACH(event, profile->events) {
        if (!event->silent || event->dropped)
            continue;
        text_append(names, sizeof names, "%s%s", count++ ? ", " : "", event->name);
        precise |= event->precision > 0;
    }
    notes_remove(notes, "silent");
    if (count)
        notes_set(notes, "silent",
                  "no samples from %s, though %s: %s; -e cpu-clock samples by time", names,
                  count > 1 ? "they count" : "it counts",
                  precise && count == 1 ? "this CPU may not give that precision"
                                        : "the counters' interrupts do not arrive");
}

static void advise_on_precision(const struct profile *profile, struct notes *notes)
{
    size_t most_precise = 0;
    bool take_turns = false;
    ARRAY_EACH(event, profile->events) {
        most_precise += event->precision == 3 && !event->dropped;
        take_turns |= event->precision == 3 && !event->dropped && profile_running_share(event) < 1;
    }
    notes_remove(notes, "precision");
    if (most_precise > 1 && take_turns)
        notes_set(notes, "precision",
                  "events take turns, as recent Intel CPUs have one counter for the highest "
                  "precision: ask for :pp");
}

void advice_update(const struct profile *profile, struct notes *notes)
{
    uint64_t lost = 0;
    uint64_t lost_waits = 0;
    uint64_t throttled = 0;
    uint64_t overflow = 0;
    const char *never_ran = NULL;
    ARRAY_EACH(event, profile->events) {
        if (event->role != ROLE_HEAP) /* whose samples are weighed by the process's size */
            *(event->role == ROLE_WAITING ? &lost_waits : &lost) += event->lost;
        throttled += event->throttled;
        overflow += event->overflow;
        never_ran = event->never_ran && !event->dropped ? event->name : never_ran;
    }
    static const char *const topics[] = {"lost", "waits", "throttled", "metadata", "turns"};
    for (size_t i = 0; i < COUNT_OF(topics); i++)
        notes_remove(notes, topics[i]);
    if (lost)
        notes_set(notes, "lost", "%s samples were lost in full rings: lower -F, or raise -m",
                  text_grouped(lost).text);
    if (lost_waits)
        notes_set(notes, "waits", "%s waits found no room and were not timed: raise --max-memory",
                  text_grouped(lost_waits).text);
    if (throttled)
        notes_set(notes, "throttled",
                  "the kernel throttled sampling %s times, which leaves gaps: lower -F",
                  text_grouped(throttled).text);
    if (profile->lost_metadata)
        notes_set(notes, "metadata", "%s process events were lost: some samples may lack names",
                  text_grouped(profile->lost_metadata).text);
    if (never_ran)
        notes_set(notes, "turns",
                  "%s has had no counter: its group is too large for those that are free (the NMI "
                  "watchdog holds one)",
                  never_ran);
    if (profile->folds || overflow)
        notes_set(notes, "memory",
                  "the memory budget was reached, so the coldest stacks were "
                  "folded; --max-memory raises it");
    if (profile->unwatched[0])
        notes_set(notes, "unwatched",
                  "%s was not sampled: " SHIELDED_REASON ". Run with sudo (for BPF)",
                  profile->unwatched);
    advise_on_coverage(profile, notes);
    advise_on_silence(profile, notes);
    advise_on_precision(profile, notes);
}
