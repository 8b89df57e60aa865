#include "perfdata/inventory.h"

#include <errno.h>

#include "perfdata/record_stream.h"
#include "perfdata/recorded_waits.h"

static void take_record(struct inventory *inventory, const struct perf_event_header *record)
{
    struct perf_header *header = &inventory->header;
    struct sample sample;
    struct meta meta;
    inventory->records[record->type < RECORD_TYPE_LIMIT ? record->type : 0]++;
    if (record->type >= RECORD_ATTR) {
        CLEANUP(recorded_wait_free) struct recorded_wait own = {0};
        if (recorded_wait_take(&own, record))
            inventory->waits_from_ns =
                MIN(inventory->waits_from_ns - 1, own.wait.time.begin_ns - 1) + 1;
        perf_header_absorb(header, record);
        return;
    }
    uint32_t event = perf_header_event_of(header, record);
    const struct layout *layout = event == NO_ID ? NULL : &header->events.items[event].layout;
    if (layout && record->type == PERF_RECORD_SAMPLE && decode_sample(layout, record, &sample)) {
        inventory->samples[event]++;
        if (!sample.time || sample.time == UINT64_MAX)
            return;
        inventory->first_ns = MIN(inventory->first_ns - 1, sample.time - 1) + 1;
        inventory->last_ns = MAX(inventory->last_ns, sample.time);
    } else if (layout && decode_meta(layout, record, &meta)) {
        if (meta.identity.build_id.size && meta.identity.kind != MODULE_KERNEL)
            perf_header_add_build_id(header, meta.text, meta.identity.build_id);
        if ((meta.kind == META_NAME || meta.kind == META_EXEC) && meta.pid > 0)
            TABLE_INTERN(inventory->processes, &meta.pid);
    }
}

bool inventory_take(struct inventory *inventory, const struct input_file *input,
                    struct error *error)
{
    struct perf_header *header = &inventory->header;
    *inventory = (struct inventory){.written_ns = input->written_ns};
    if (!perf_header_read(header, input->file, input->name, error))
        return false;
    for (size_t file = 0; file <= input->siblings.count; file++) {
        struct record_stream *records =
            file ? record_stream_open(input->siblings.items[file - 1],
                                      (struct perf_section){0, UINT64_MAX}, true)
                 : record_stream_open(input->file, header->records, true);
        for (const struct perf_event_header *record; (record = record_stream_next(records));)
            take_record(inventory, record);
        if (header->piped)
            header->tracing_data = record_stream_tracing_data(records);
        record_stream_close(records);
    }
    return header->events.count ||
           fail(error, EINVAL, "%s describes no event: it is cut or damaged", input->name);
}

void inventory_free(struct inventory *inventory)
{
    perf_header_free(&inventory->header);
    TABLE_FREE(inventory->processes);
}
