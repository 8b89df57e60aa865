/* The sort keys of waits. */
#include "bpf/wait_kind.h"
#include "query/keys/keys.h"
#include "query/waits/own_code.h"

KEY_VALUE(wait_value)
{
    uint32_t kind = store_attributes(&profile->store, sample.attributes).wait;
    return kind == WAIT_CONDITION ? WAIT_LOCK : kind;
}

KEY_LABEL(wait_label)
{
    static const char *const kinds[WAIT_KIND_COUNT] = {
        [WAIT_NONE] = "running",      [WAIT_LOCK] = "lock",           [WAIT_DISK] = "disk",
        [WAIT_NETWORK] = "network",   [WAIT_PIPE] = "pipe",           [WAIT_SLEEP] = "sleep",
        [WAIT_CHILD] = "child",       [WAIT_POLL] = "poll",           [WAIT_FAULT] = "fault",
        [WAIT_RUNNABLE] = "runnable", [WAIT_THROTTLED] = "throttled", [WAIT_OTHER] = "other"};
    bool overflowed = text_equal(profile->store.tasks.items[sample.task].key.comm, "[overflow]");
    return (struct label){.text = overflowed ? "[overflow]" : kinds[wait_value(profile, sample)]};
}

KEY_VALUE(site_value)
{
    struct attributes attributes = store_attributes(&profile->store, sample.attributes);
    uint32_t function = first_own_function(profile, attributes.location, attributes.stack);
    return function == NO_ID ? text_value(profile, "-") : function;
}

KEY_LABEL(site_label)
{
    return function_or_text(profile, site_value(profile, sample));
}

/* A thread outside the target, or of the kernel, has only its name. */
KEY_VALUE(waker_value)
{
    static const char *const endings[] = {[ENDED_UNSEEN] = "[unknown]",
                                          [ENDED_BY_INTERRUPT] = "[interrupt]",
                                          [ENDED_BY_SCHEDULER] = "[scheduler]",
                                          [NOT_ENDED] = "[still waiting]"};
    struct attributes attributes = store_attributes(&profile->store, sample.attributes);
    uint32_t function = first_own_function(profile, 0, attributes.other_end);
    char name[COMM_SIZE + 2];
    if (function != NO_ID)
        return function;
    if (attributes.ending != ENDED_BY_THREAD)
        return text_value(profile, attributes.wait ? endings[attributes.ending] : "-");
    text_format(name, sizeof name, "[%s]", attributes.waker_comm);
    return text_value(profile, name);
}

KEY_LABEL(waker_label)
{
    return function_or_text(profile, waker_value(profile, sample));
}

KEY_VALUE(waker_tid_value)
{
    return (uint32_t)store_attributes(&profile->store, sample.attributes).waker_tid;
}

KEY_LABEL(waker_tid_label)
{
    int32_t tid = (int32_t)waker_tid_value(profile, sample);
    return (struct label){
        true, tid ? tid : -1,
        tid ? profile->store.attributes.items[sample.attributes - 1].key.waker_comm : NULL, false};
}
