#include "query/paths.h"

#include "query/traces.h"

void paths_collect(struct profile *profile, const struct selection *selection, uint16_t event,
                   struct paths *paths)
{
    CLEANUP(traces_free) struct traces traces;
    struct selection by_command = *selection;
    by_command.keeps_commands = true;
    traces_collect(profile, &by_command, event, &traces);
    *paths = (struct paths){0};
    ARRAY_EACH(trace, traces.list) {
        const uint32_t *frames = traces.frames.items + trace->first;
        size_t length = trace->length - 1U;
        uint32_t id = pool_intern(&paths->keys, frames[length], frames, length * sizeof *frames);
        if (id == paths->list.count)
            ARRAY_PUSH(paths->list, (struct path){trace_frame_name(profile, frames[length]),
                                                  paths->keys.entries.items[id].data,
                                                  length,
                                                  {0}});
        amount_add(&paths->list.items[id].amount, trace->amount);
    }
}

void paths_free(struct paths *paths)
{
    pool_free(&paths->keys);
    ARRAY_FREE(paths->list);
}
