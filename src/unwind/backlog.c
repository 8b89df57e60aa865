#include "unwind/backlog.h"

enum { MOST_BYTES = 16 * 1024 * 1024 };

static size_t size_of(const struct waiting_sample *waiting)
{
    struct perf_event_header header;
    memcpy(&header, waiting->record, sizeof header);
    return header.size;
}

bool backlog_add(struct backlog *backlog, const struct layout *layout, uint16_t event,
                 const struct perf_event_header *record, const struct sample *sample)
{
    if (backlog->bytes > MOST_BYTES)
        return false;
    size_t before = (size_t)(sample->stack - (const char *)record) / 8;
    size_t kept = sample->stack_size / 8;
    size_t size = (before + kept + 1) * 8;
    struct waiting_sample *waiting = memory_resize(NULL, sizeof *waiting + size, 1);
    *waiting = (struct waiting_sample){*layout, event, sample->cpu};
    memcpy(waiting->record, record, size - 8);
    /* The copy has its size before it, and how much of that is filled after it. */
    waiting->record[before - 1] = waiting->record[before + kept] = kept * 8;
    memcpy(waiting->record, &(struct perf_event_header){record->type, record->misc, (uint16_t)size},
           sizeof *record);
    backlog->bytes += size;
    ARRAY_PUSH(backlog->samples, waiting);
    return true;
}

void backlog_retry(struct backlog *backlog, backlog_visitor *take, void *context)
{
    size_t kept = 0;
    ARRAY_EACH(waiting, backlog->samples) {
        if (take(context, *waiting)) {
            backlog->bytes -= size_of(*waiting);
            free(*waiting);
        } else {
            backlog->samples.items[kept++] = *waiting;
        }
    }
    backlog->samples.count = kept;
}

void backlog_free(struct backlog *backlog)
{
    ARRAY_EACH(waiting, backlog->samples)
        free(*waiting);
    ARRAY_FREE(backlog->samples);
}
