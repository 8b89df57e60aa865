#include "ui/widgets/frame_path.h"

void frame_path_pin(const struct frame_path *path, struct names *names)
{
    ARRAY_EACH(frame, path->frames)
        names_pin(names, *frame & FRAME_IS_COMMAND ? PIN_STRING : PIN_FUNCTION,
                  *frame & ~FRAME_IS_COMMAND);
}

static uint32_t frame_at(const struct traces *traces, const struct trace *trace, size_t depth,
                         bool inverted)
{
    return traces->frames.items[trace->first + (inverted ? depth : trace->length - 1 - depth)];
}

/* Names also come for a file that had none, as when its debug data has been downloaded. */
static bool may_have_become(const struct function *old, const struct function *now)
{
    return old && now && old->module && old->module == now->module && !now->inlined &&
           (old->loading || (!old->named && now->named));
}

/* A stack counts as cut, and starts with a mark, until a name proves that it reaches its root. */
static bool may_have_gone(const struct frame_path *path, const struct profile *profile, size_t at)
{
    if (at + 1 >= path->frames.count)
        return false;
    const struct function *mark = trace_frame_function(profile, path->frames.items[at]);
    const struct function *next = trace_frame_function(profile, path->frames.items[at + 1]);
    return mark && !mark->module && next && next->loading;
}

struct match {
    size_t length; /* of the trace's start that stands for the path; 0 if none does */
    bool is_exact;
};

static struct match match_trace(const struct frame_path *path, const struct profile *profile,
                                const struct traces *traces, const struct trace *trace,
                                bool inverted)
{
    struct match match = {0, true};
    for (size_t at = 0; at < path->frames.count;) {
        if (match.length == trace->length)
            return (struct match){0};
        uint32_t old = path->frames.items[at];
        uint32_t now = frame_at(traces, trace, match.length, inverted);
        const struct function *function = trace_frame_function(profile, now);
        match.is_exact &= old == now;
        if (old == now || may_have_become(trace_frame_function(profile, old), function)) {
            at++;
            match.length++;
        } else if (may_have_gone(path, profile, at)) {
            at++;
        } else if (function && function->inlined) {
            match.length++;
        } else {
            return (struct match){0};
        }
    }
    return match;
}

void frame_path_follow(struct frame_path *path, struct profile *profile,
                       const struct traces *traces, bool inverted)
{
    const struct trace *heaviest = NULL;
    size_t length = 0;
    for (size_t i = 0; path->frames.count && i < traces->list.count; i++) {
        const struct trace *trace = &traces->list.items[i];
        struct match match = match_trace(path, profile, traces, trace, inverted);
        if (match.is_exact)
            return;
        if (match.length && (!heaviest || trace->amount.period > heaviest->amount.period)) {
            heaviest = trace;
            length = match.length;
        }
    }
    if (!heaviest)
        return;
    path->frames.count = 0;
    for (size_t depth = 0; depth < length; depth++)
        ARRAY_PUSH(path->frames, frame_at(traces, heaviest, depth, inverted));
    frame_path_pin(path, profile->names);
}
