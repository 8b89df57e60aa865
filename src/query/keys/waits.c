/* The sort keys of waits. The heap has `site` too. */
#include "query/heap/holders.h"
#include "query/keys/keys.h"
#include "query/waits/reasons.h"

KEY_VALUE(wait_value)
{
    enum wait_kind kind = wait_reason_of(profile, sample.labels).kind;
    return kind == WAIT_CONDITION ? WAIT_LOCK : kind == WAIT_REQUEST ? WAIT_NETWORK : kind;
}

KEY_CAPTION(wait_caption)
{
    static const char *const kinds[WAIT_KIND_COUNT] = {[WAIT_NONE] = "running",
                                                       [WAIT_LOCK] = "lock",
                                                       [WAIT_DISK] = "disk",
                                                       [WAIT_NETWORK] = "network",
                                                       [WAIT_PIPE] = "pipe",
                                                       [WAIT_SLEEP] = "sleep",
                                                       [WAIT_CHILD] = "child",
                                                       [WAIT_POLL] = "poll",
                                                       [WAIT_FAULT] = "fault",
                                                       [WAIT_RUNNABLE] = "runnable",
                                                       [WAIT_THROTTLED] = "throttled",
                                                       [WAIT_OTHER] = "other",
                                                       [WAIT_GIL] = "gil",
                                                       [WAIT_GC] = "gc"};
    bool overflowed = text_equal(profile->store.tasks.items[sample.task].key.comm, "[overflow]");
    return (struct caption){.text = overflowed ? "[overflow]" : kinds[wait_value(profile, sample)]};
}

static uint32_t function_value(struct profile *profile, uint32_t function)
{
    return function == NO_ID ? text_value(profile, "-") : function;
}

static uint32_t holder_value(struct profile *profile, struct row_sample sample)
{
    uint32_t location = holder_location(profile, &profile->store.sites.items[sample.site]);
    return names_resolve(profile->names, &profile->store.locations.items[location]) |
           (known_by_of(profile, sample.labels) == KNOWN_BY_TOUCH ? VALUE_IS_SAMPLED : 0);
}

KEY_VALUE(site_value)
{
    if (known_by_of(profile, sample.labels))
        return holder_value(profile, sample);
    struct wait_reason reason = wait_reason_of(profile, sample.labels);
    uint32_t marks = (reason.is_idle ? VALUE_IS_IDLE : 0) |
                     (wait_is_sampled(profile, sample.labels) ? VALUE_IS_SAMPLED : 0);
    return wait_strikes_anywhere(reason.kind) ? text_value(profile, "[anywhere]")
                                              : marks | function_value(profile, reason.site);
}

KEY_VALUE(waiter_value)
{
    return function_value(profile, wait_reason_of(profile, sample.labels).waiter);
}

KEY_CAPTION(waiter_caption)
{
    return function_or_text(profile, waiter_value(profile, sample));
}

KEY_CAPTION(site_caption)
{
    return function_or_text(profile, site_value(profile, sample));
}

/* A thread outside the target, or of the kernel, has only its name. */
KEY_VALUE(waker_value)
{
    static const char *const endings[] = {[ENDED_UNSEEN] = "[unknown]",
                                          [ENDED_BY_INTERRUPT] = "[interrupt]",
                                          [ENDED_BY_SCHEDULER] = "[scheduler]",
                                          [NOT_ENDED] = "[still waiting]",
                                          [SEEN_PARKED] = "[sampled]"};
    uint32_t function = wait_reason_of(profile, sample.labels).waker;
    uint64_t ending = sample_label(profile, sample, LABEL_WAIT_ENDING);
    const char *waker = store_label_text(&profile->store, sample.labels, LABEL_WAKER_NAME);
    char name[COMM_SIZE + 2];
    if (function != NO_ID)
        return function;
    if (ending != ENDED_BY_THREAD)
        return text_value(profile, wait_value(profile, sample) && ending < COUNT_OF(endings)
                                       ? endings[ending]
                                       : "-");
    text_format(name, sizeof name, "[%s]", waker ? waker : "");
    return text_value(profile, name);
}

KEY_CAPTION(waker_caption)
{
    return function_or_text(profile, waker_value(profile, sample));
}

KEY_VALUE(waker_tid_value)
{
    return (uint32_t)sample_label(profile, sample, LABEL_WAKER_TID);
}

KEY_CAPTION(waker_tid_caption)
{
    int32_t tid = (int32_t)waker_tid_value(profile, sample);
    return (struct caption){
        true, tid ? tid : -1,
        .text = tid ? store_label_text(&profile->store, sample.labels, LABEL_WAKER_NAME) : NULL};
}
