/* The profile as pprof's gzipped protocol buffer: two columns of values for each event, and a last
 * one for Go's compiler. */
#define ZLIB_CONST
#include <zlib.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/text.h"
#include "profile/inlining.h"
#include "query/heap/holders.h"
#include "query/names/namesakes.h"
#include "report/report.h"

/* The fields of Profile in profile.proto. Those of its parts are numbered from 1, in order. */
enum { SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING };
enum { START = 9, DURATION, PERIOD_TYPE, PERIOD, DEFAULT_TYPE = 14 };

struct pprof {
    const struct report *report;
    struct profile *profile;
    struct bytes out;
    struct pool strings, functions, mappings;
    struct namesakes namesakes; /* pprof's views go by the name alone */
    bool *described;            /* by location */
    size_t column, column_count;
    uint16_t event;          /* of that column */
    uint32_t compiler_event; /* or NO_ID */
};

static void add_number(struct bytes *bytes, uint64_t field, uint64_t number)
{
    bytes_add_varint(bytes, field << 3);
    bytes_add_varint(bytes, number);
}

/* Frees the part. */
static void add_part(struct bytes *bytes, uint64_t field, struct bytes *part)
{
    bytes_add_varint(bytes, field << 3 | 2);
    bytes_add_varint(bytes, part->data.count);
    bytes_add(bytes, part->data.items, part->data.count);
    bytes_free(part);
}

static void add_message(struct bytes *bytes, uint64_t field, const uint64_t *numbers, size_t count)
{
    struct bytes part = {0};
    for (size_t i = 0; i < count; i++)
        if (numbers[i])
            add_number(&part, i + 1, numbers[i]);
    add_part(bytes, field, &part);
}

static uint64_t string_id(struct pprof *pprof, const char *text)
{
    AUTO_FREE char *safe = text_escape(text, TEXT_PRINTABLE);
    return pool_intern_string(&pprof->strings, safe);
}

static uint64_t mapping_id(struct pprof *pprof, const struct module *module)
{
    size_t known = pprof->mappings.entries.count;
    uint64_t id = pool_intern(&pprof->mappings, 0, &module->serial, sizeof module->serial) + 1;
    if (id <= known)
        return id;
    const struct build_id *build = &symbolizer_find(module)->build_id;
    build = build->size ? build : &module->identity.build_id;
    /* Addresses are offsets in the file. The last four say that it needs no more symbols. */
    uint64_t fields[] = {id,
                         0,
                         UINT64_MAX,
                         0,
                         string_id(pprof, module_is_kernel(module) ? module->name : module->path),
                         string_id(pprof, build_id_text(build).text),
                         1,
                         1,
                         1,
                         1};
    add_message(&pprof->out, MAPPING, fields, COUNT_OF(fields));
    return id;
}

static uint64_t function_id(struct pprof *pprof, struct inline_frame call)
{
    struct names *names = pprof->profile->names;
    uint32_t file = names->lines.items[call.line].key.file;
    size_t known = pprof->functions.entries.count;
    uint32_t key[] = {file, call.first_line};
    uint64_t id = pool_intern(&pprof->functions, call.function, key, sizeof key) + 1;
    if (id <= known)
        return id;
    /* With no system name, pprof leaves the name as it is. */
    uint64_t fields[] = {
        id, string_id(pprof, namesakes_symbol(&pprof->namesakes, names, call.function)), 0,
        call.line > LINE_LOADING ? string_id(pprof, pool_string(&names->strings, file)) : 0,
        call.first_line};
    add_message(&pprof->out, FUNCTION, fields, COUNT_OF(fields));
    return id;
}

static uint64_t location_id(struct pprof *pprof, uint32_t index)
{
    if (pprof->described[index])
        return index + 1;
    pprof->described[index] = true;
    struct names *names = pprof->profile->names;
    struct location *location = &pprof->profile->store.locations.items[index];
    struct inline_chain chain = inline_chain_at(names, location);
    struct bytes part = {0};
    add_number(&part, 1, index + 1);
    add_number(&part, 2, location->key.module ? mapping_id(pprof, location->key.module) : 0);
    add_number(&part, 3, location->key.offset);
    size_t first = pprof->report->query.selection.without_inlined ? chain.count - 1 : 0;
    for (size_t i = first; i < chain.count; i++) {
        uint64_t line[] = {function_id(pprof, chain.items[i]),
                           names->lines.items[chain.items[i].line].key.number};
        add_message(&part, 4, line, COUNT_OF(line));
    }
    add_part(&pprof->out, LOCATION, &part);
    return index + 1;
}

static void add_label(struct pprof *pprof, struct bytes *sample, const char *name, const char *text)
{
    uint64_t label[] = {string_id(pprof, name), string_id(pprof, text)};
    add_message(sample, 3, label, COUNT_OF(label));
}

static void add_sample(void *context, uint32_t site_id, uint32_t stack_id, struct amount amount)
{
    struct pprof *pprof = context;
    const struct site *site = &pprof->profile->store.sites.items[site_id];
    if (selection_judge(&pprof->report->query.selection, pprof->profile, site) != SITE_SHOWN)
        return;
    struct stack stack = profile_stack(pprof->profile, site, stack_id);
    struct bytes part = {0};
    add_number(&part, 1, location_id(pprof, site->key.location));
    for (size_t i = 0; i < stack.count; i++)
        add_number(&part, 1, location_id(pprof, stack.locations[i]));
    for (size_t column = 0; column < pprof->column_count; column++) {
        add_number(&part, 2, column == pprof->column ? amount.samples : 0);
        add_number(&part, 2, column == pprof->column ? amount.period : 0);
    }
    if (pprof->compiler_event != NO_ID)
        add_number(&part, 2, site->key.event == pprof->compiler_event ? amount.samples : 0);
    const struct store *store = &pprof->profile->store;
    const struct task *task = &store->tasks.items[site->key.task].key;
    const char *known = known_by_phrase(1U << known_by_of(pprof->profile, site->key.labels));
    add_label(pprof, &part, "comm", task->comm);
    if (known)
        add_label(pprof, &part, "known", known);
    for (enum label_key key = LABEL_HOST; key < LABEL_KEY_COUNT; key++)
        if (store_label_text(store, task->labels, key))
            add_label(pprof, &part, label_types[key].name,
                      store_label_text(store, task->labels, key));
    add_part(&pprof->out, SAMPLE, &part);
}

/* The heap's two columns are the bytes that were allocated, and those that are held. */
static void add_held(void *context, uint32_t site, uint32_t stack, struct amount amount)
{
    add_sample(context, site, stack, (struct amount){0, amount.period});
}

static void add_allocated(void *context, uint32_t site, enum value_kind kind, uint64_t value)
{
    const struct store *store = &((const struct pprof *)context)->profile->store;
    struct site_key key = store->sites.items[site].key;
    if (kind == VALUE_ALLOCATED_BYTES && key.event == ((const struct pprof *)context)->event)
        add_sample(context, site, (uint32_t)store_label(store, key.labels, LABEL_OWN_CALLERS) - 1,
                   (struct amount){value, 0});
}

static void add_event(struct pprof *pprof, uint16_t id)
{
    const struct profile_event *event = &pprof->profile->events.items[id];
    bool timed = event->unit == UNIT_NANOSECONDS;
    char samples[EVENT_NAME_SIZE + 16];
    text_format(samples, sizeof samples, "%s_samples", event->name);
    uint64_t types[] = {string_id(pprof, samples), string_id(pprof, "count"),
                        string_id(pprof, event->name),
                        string_id(pprof, timed ? "nanoseconds" : "count")};
    if (event->role == ROLE_HEAP) {
        types[0] = string_id(pprof, "alloc_space");
        types[2] = string_id(pprof, "inuse_space");
        types[1] = types[3] = string_id(pprof, "bytes");
    }
    add_message(&pprof->out, SAMPLE_TYPE, types, 2);
    add_message(&pprof->out, SAMPLE_TYPE, types + 2, 2);
    if (!pprof->column) {
        add_number(&pprof->out, DEFAULT_TYPE, types[2]);
        add_message(&pprof->out, PERIOD_TYPE, types + 2, 2);
        add_number(&pprof->out, PERIOD, event->total.period / MAX(event->total.samples, 1));
    }
    struct time_range range = pprof->report->query.selection.range;
    pprof->event = id;
    profile_each_stack(pprof->profile, range, id, event->role == ROLE_HEAP ? add_held : add_sample,
                       pprof);
    if (event->role == ROLE_HEAP)
        profile_each_value(pprof->profile, range, add_allocated, pprof);
}

/* `go build -pgo` knows a column only by its name. */
static void add_compiler_column(struct pprof *pprof)
{
    uint64_t type[] = {string_id(pprof, "samples"), string_id(pprof, "count")};
    add_message(&pprof->out, SAMPLE_TYPE, type, COUNT_OF(type));
}

static void write_gzipped(const struct bytes *bytes, FILE *out)
{
    enum { GZIP_WINDOW = MAX_WBITS + 16, MEMORY_LEVEL = 8 };
    unsigned char chunk[16384];
    z_stream stream = {.next_in = (const Bytef *)bytes->data.items,
                       .avail_in = (uInt)bytes->data.count};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        memory_exhausted();
    for (int status = Z_OK; status == Z_OK;) {
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        status = deflate(&stream, Z_FINISH);
        fwrite(chunk, 1, sizeof chunk - stream.avail_out, out);
    }
    deflateEnd(&stream);
}

/* pprof takes the first mapping for the program. */
static void describe_program_first(struct pprof *pprof)
{
    const struct store *store = &pprof->profile->store;
    const struct module *program = NULL;
    uint64_t most = 0;
    ARRAY_EACH(site, store->sites) {
        const struct module *module = store->locations.items[site->key.location].key.module;
        if (module && module->identity.kind == MODULE_FILE && !strstr(module->name, ".so") &&
            site->total.samples > most) {
            program = module;
            most = site->total.samples;
        }
    }
    if (program)
        mapping_id(pprof, program);
}

void write_pprof_report(const struct report *report, FILE *out)
{
    struct profile *profile = report->profile;
    uint16_t ids[MAX_EVENTS];
    AUTO_FREE bool *described = memory_zeroed(profile->store.locations.count, sizeof *described);
    struct pprof pprof = {.report = report, .profile = profile, .described = described};
    pprof.column_count = profile_event_ids(report->profile, ids, MAX_EVENTS);
    pprof.column_count = MIN(pprof.column_count, MAX_EVENTS);
    pprof.compiler_event = profile_busy_event(profile);
    string_id(&pprof, "");
    describe_program_first(&pprof);
    for (size_t i = 0; i < pprof.column_count; i++)
        namesakes_add_event(&pprof.namesakes, profile, &report->query.selection, ids[i], 0);
    namesakes_settle(&pprof.namesakes);
    for (; pprof.column < pprof.column_count; pprof.column++)
        add_event(&pprof, ids[pprof.column]);
    if (pprof.compiler_event != NO_ID)
        add_compiler_column(&pprof);
    if (report->session->origin.has_time_of_day)
        add_number(&pprof.out, START,
                   profile_clip(profile, report->query.selection.range).begin_ns +
                       report->session->origin.to_unix_ns);
    add_number(&pprof.out, DURATION, (uint64_t)(report_seconds(report) * (double)NS_PER_S));
    ARRAY_EACH(string, pprof.strings.entries) {
        struct bytes part = {0};
        bytes_add(&part, string->data, strlen(string->data));
        add_part(&pprof.out, STRING, &part);
    }
    write_gzipped(&pprof.out, out);
    bytes_free(&pprof.out);
    pool_free(&pprof.strings);
    pool_free(&pprof.functions);
    pool_free(&pprof.mappings);
    namesakes_free(&pprof.namesakes);
}
