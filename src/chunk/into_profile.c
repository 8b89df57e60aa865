#include "chunk/into_profile.h"

#include "base/text.h"
#include "profile/inlining.h"

enum { DEEPEST_STACK = 1 << 14 };

struct site_memo {
    uint32_t id_plus_one;
    uint64_t time_label;
};

struct adding {
    struct run_intake *intake;
    const struct chunk *chunk;
    struct profile *profile;
    /* By the chunk's fields: the store's id plus one, or 0 until there is one. */
    uint32_t *locations, *stacks;
    struct site_memo *sites;
    uint64_t step; /* whose samples are being added */
    bool takes_step;
};

#define ROW(adding, table, field) chunk_row((adding)->chunk, table, field)
#define TEXT(adding, field) chunk_text((adding)->chunk, field)

static struct build_id build_id_of(const char *text)
{
    struct build_id id = {0};
    for (; id.size < BUILD_ID_MAX && text[0] && text[1]; text += 2)
        id.bytes[id.size++] = (uint8_t)strtoul((char[]){text[0], text[1], 0}, NULL, 16);
    return id;
}

static const struct module *take_module(const struct adding *adding, uint64_t field)
{
    if (!field)
        return NULL;
    const struct chunk_module *row = ROW(adding, CHUNK_MODULES, field);
    struct module wanted = {.identity = {.first_line = (uint32_t)row->number,
                                         .life = row->serial,
                                         .born_ns = adding->intake->run,
                                         .build_id = build_id_of(TEXT(adding, row->build_id))},
                            .path = TEXT(adding, row->path),
                            .name = TEXT(adding, row->name),
                            .function = TEXT(adding, row->function)};
    for (uint32_t kind = 0; kind < MODULE_KIND_COUNT; kind++)
        if (text_equal(module_kind_names[kind], TEXT(adding, row->kind)))
            wanted.identity.kind = kind;
    const struct module *module = modules_intern_saved(adding->intake->modules, &wanted);
    symbolizer_add_saved(adding->profile->names->symbolizer, module, TEXT(adding, row->problem));
    return module;
}

static uint32_t take_function(const struct adding *adding, uint64_t field)
{
    const struct chunk_function *row = ROW(adding, CHUNK_FUNCTIONS, field);
    struct function saved = {.key.start = row->start,
                             .module = take_module(adding, row->module),
                             .named = row->is_named,
                             .inlined = row->is_inlined,
                             .can_be_root = row->can_be_root,
                             .waits = row->waits};
    return names_add_saved(adding->profile->names, TEXT(adding, row->object),
                           TEXT(adding, row->symbol), &saved);
}

static uint64_t hash_text(const struct adding *adding, uint64_t field, uint64_t seed)
{
    const char *text = TEXT(adding, field);
    return hash_mix(hash_mix(seed, hash_bytes(text, strlen(text), 1)),
                    hash_bytes(text, strlen(text), 2));
}

/* Stands for a function's address, and is the same in every chunk. */
static uint64_t offset_for(const struct adding *adding, const struct chunk_source *source)
{
    const struct chunk_function *function = ROW(adding, CHUNK_FUNCTIONS, source->function);
    return hash_text(adding, function->symbol, function->start) >> 16;
}

static uint32_t take_location(const struct adding *adding, uint64_t field)
{
    if (adding->locations[field])
        return adding->locations[field] - 1;
    struct profile *profile = adding->profile;
    const struct chunk_location *row = ROW(adding, CHUNK_LOCATIONS, field);
    struct frame frame = {take_module(adding, row->module), row->offset};
    struct inline_frame frames[DEEPEST_INLINING];
    size_t count = 0;
    for (uint64_t next = row->source; next && count < COUNT_OF(frames);) {
        const struct chunk_source *source = ROW(adding, CHUNK_SOURCES, next);
        frames[count].function = take_function(adding, source->function);
        frames[count].first_line = (uint32_t)source->first_line;
        frames[count++].line =
            line_add(profile->names, TEXT(adding, source->file), (uint32_t)source->line);
        next = source->outer;
    }
    if (adding->intake->by_function && frame.module &&
        frame.module->identity.kind != MODULE_FUNCTION)
        frame.offset = offset_for(adding, ROW(adding, CHUNK_SOURCES, row->source));
    uint32_t id = TABLE_INTERN(profile->store.locations, &frame);
    inline_chain_assign(profile->names, &profile->store.locations.items[id],
                        (struct inline_chain){frames, count});
    adding->locations[field] = id + 1;
    return id;
}

static uint32_t take_frames(const struct adding *adding, uint64_t field, uint64_t most)
{
    ARRAY(uint32_t) locations = {0};
    while (field && locations.count < most) {
        const struct chunk_stack *row = ROW(adding, CHUNK_STACKS, field);
        const struct chunk_location *location = ROW(adding, CHUNK_LOCATIONS, row->location);
        most += !locations.count && !location->module && location->offset == MARK_LATE;
        ARRAY_PUSH(locations, take_location(adding, row->location));
        field = row->caller;
    }
    uint32_t id = pool_intern(&adding->profile->store.stacks, 0, locations.items,
                              locations.count * sizeof *locations.items);
    ARRAY_FREE(locations);
    return id;
}

static uint32_t take_callers(const struct adding *adding, uint64_t field)
{
    uint64_t most = MIN(adding->intake->details.most_frames - 1, DEEPEST_STACK);
    if (!adding->stacks[field])
        adding->stacks[field] = take_frames(adding, field, most) + 1;
    return adding->stacks[field] - 1;
}

/* Those of a later version are left out. */
static void take_labels(const struct adding *adding, uint64_t field, struct label_list *labels)
{
    labels->count = 0;
    for (const struct chunk_label *row; field; field = row->next) {
        enum label_key key = 0;
        row = ROW(adding, CHUNK_LABELS, field);
        while (key < LABEL_KEY_COUNT && !text_equal(label_types[key].name, TEXT(adding, row->name)))
            key++;
        if (key == LABEL_KEY_COUNT)
            continue;
        const struct label_type *type = &label_types[key];
        if (type->kind == LABEL_IS_TEXT)
            label_list_set(labels, key,
                           store_add_text(&adding->profile->store, TEXT(adding, row->text)));
        else if (type->kind == LABEL_IS_STACK)
            label_list_set(labels, key, take_frames(adding, row->stack, DEEPEST_STACK) + 1);
        else if (!type->most || row->number <= type->most)
            label_list_set(labels, key, row->number);
    }
}

/* Another run may have used the same numbers. */
static uint32_t take_serial(struct run_intake *intake, uint64_t saved)
{
    uint32_t id = TABLE_INTERN(intake->serials, &saved);
    struct saved_serial *serial = &intake->serials.items[id];
    if (saved && !serial->own)
        serial->own = ++intake->modules->last_serial;
    return serial->own;
}

static struct task take_task(const struct adding *adding, uint64_t field)
{
    const struct chunk_task *row = ROW(adding, CHUNK_TASKS, field);
    struct task task = {.pid = (int32_t)row->pid, .tid = (int32_t)row->tid};
    struct label_list labels;
    /* Without serials, a task is known by its id and its program's name. */
    bool by_id = adding->intake->by_function && task.pid > 0;
    uint64_t process = by_id ? hash_text(adding, row->process_comm, row->pid) : row->process_serial;
    task.process_serial = take_serial(adding->intake, process);
    task.thread_serial =
        take_serial(adding->intake, by_id ? hash_mix(process, row->tid) : row->thread_serial);
    text_copy(task.comm, sizeof task.comm, TEXT(adding, row->comm));
    text_copy(task.process_comm, sizeof task.process_comm, TEXT(adding, row->process_comm));
    take_labels(adding, row->label, &labels);
    task.labels = store_add_labels(&adding->profile->store, label_list_view(&labels));
    return task;
}

static uint32_t take_site(const struct adding *adding, uint64_t field)
{
    const struct chunk_step *step = ROW(adding, CHUNK_STEPS, adding->step);
    uint64_t quantum_ns = adding->intake->details.quantum_ns;
    uint64_t time_label = quantum_ns ? time_range_around(step->begin_ns, quantum_ns).begin_ns : 0;
    struct site_memo *memo = &adding->sites[field];
    if (memo->id_plus_one && memo->time_label == time_label)
        return memo->id_plus_one - 1;
    struct store *store = &adding->profile->store;
    const struct chunk_site *row = ROW(adding, CHUNK_SITES, field);
    struct task task = take_task(adding, row->task);
    uint32_t location = take_location(adding, row->location);
    struct label_list labels;
    take_labels(adding, row->label, &labels);
    label_list_set(&labels, LABEL_TIME, time_label);
    struct site_key key = {.labels = store_add_labels(store, label_list_view(&labels)),
                           .event = adding->intake->events.items[row->event],
                           .kernel = (uint16_t)row->is_kernel};
    uint32_t id = store_site(store, &task, store->locations.items[location].key, key);
    *memo = (struct site_memo){id + 1, time_label};
    return id;
}

static void commit_step(const struct adding *adding, uint64_t lost)
{
    const struct chunk_step *step = ROW(adding, CHUNK_STEPS, adding->step);
    uint64_t begin_ns = step->begin_ns + adding->profile->shift_ns;
    uint64_t length_ns = MIN(step->length_ns, UINT64_MAX - begin_ns);
    uint64_t widened_ns = adding->intake->widened_ns;
    struct time_range time = {begin_ns, begin_ns + length_ns};
    if (widened_ns)
        time = time_range_overlap(time_range_around(begin_ns, widened_ns),
                                  time_spec_hull(&adding->intake->times));
    timeline_commit_range(&adding->profile->timeline, time, lost);
}

/* Whether its samples are to be taken. */
static bool enter_step(struct adding *adding, uint64_t field)
{
    if (field == adding->step)
        return adding->takes_step;
    if (adding->step)
        commit_step(adding, 0);
    const struct chunk_step *step = ROW(adding, CHUNK_STEPS, field);
    /* The first one may begin a little before its run. */
    uint64_t time_ns = MAX(step->begin_ns, adding->intake->begin_ns);
    adding->step = field;
    return adding->takes_step = time_spec_has(&adding->intake->times, time_ns);
}

static void add_to_timeline(const struct adding *adding, enum layer layer, uint32_t id,
                            struct amount amount)
{
    if (timeline_is_kept(&adding->profile->timeline))
        timeline_add(&adding->profile->timeline, layer, id, amount);
}

static void take_count(const struct adding *adding, const void *fields)
{
    const struct chunk_count *row = fields;
    struct profile *profile = adding->profile;
    struct amount amount = {row->samples, row->period};
    uint32_t id = take_site(adding, row->site);
    struct site *site = &profile->store.sites.items[id];
    amount_add(&site->total, amount);
    amount_add(&profile->events.items[site->key.event].total, amount);
    add_to_timeline(adding, LAYER_SITES, id, amount);
}

static void take_hit(const struct adding *adding, const void *fields)
{
    const struct chunk_hit *row = fields;
    const struct chunk_site *site = ROW(adding, CHUNK_SITES, row->site);
    const struct chunk_location *location = ROW(adding, CHUNK_LOCATIONS, site->location);
    const struct chunk_source *source = ROW(adding, CHUNK_SOURCES, location->source);
    const struct chunk_function *function = ROW(adding, CHUNK_FUNCTIONS, source->function);
    struct profile *profile = adding->profile;
    struct store *store = &profile->store;
    uint32_t whole = take_site(adding, row->site);
    struct site_key key = store->sites.items[whole].key;
    struct task task = store->tasks.items[key.task].key;
    /* It has the names of its function. */
    struct location place = store->locations.items[key.location];
    place.key.offset = function->start + row->distance;
    uint32_t id = store_site(store, &task, place.key, key);
    struct amount amount = {row->samples, row->samples};
    store->locations.items[store->sites.items[id].key.location] = place;
    amount_add(&store->sites.items[id].total, amount);
    amount_add(&profile->events.items[key.event].total, amount);
}

static void take_cell(const struct adding *adding, const void *fields)
{
    const struct chunk_cell *row = fields;
    struct store *store = &adding->profile->store;
    struct amount amount = {row->samples, row->period};
    struct cell_key key = {.site = take_site(adding, row->site)};
    key.stack = take_callers(adding, row->stack);
    uint32_t id = TABLE_INTERN(store->cells, &key);
    amount_add(&store->cells.items[id].total, amount);
    add_to_timeline(adding, LAYER_CELLS, id, amount);
}

static void take_value(const struct adding *adding, const void *fields)
{
    const struct chunk_value *row = fields;
    struct values values = {{0}};
    for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++)
        if (text_equal(value_types[kind].name, TEXT(adding, row->name)))
            values.of[kind] = row->value;
    profile_add_values(adding->profile, take_site(adding, row->site), &values);
}

static void take_cpu(const struct adding *adding, const void *fields)
{
    const struct chunk_cpu *row = fields;
    uint32_t event = adding->intake->events.items[row->event];
    add_to_timeline(adding, LAYER_CPUS, event * MAX_CPUS + (uint32_t)row->cpu,
                    (struct amount){row->samples, row->period});
}

/* The first field of its rows is their step. */
static void take_table(struct adding *adding, enum chunk_table table,
                       void (*take)(const struct adding *adding, const void *fields))
{
    for (uint64_t field = 1; field <= adding->chunk->tables[table].count; field++) {
        const uint64_t *row = ROW(adding, table, field);
        if (enter_step(adding, row[0]))
            take(adding, row);
    }
}

void profile_add_chunk(struct run_intake *intake, const struct chunk *chunk)
{
    const struct chunk_rows *tables = chunk->tables;
    AUTO_FREE uint32_t *locations =
        memory_zeroed(tables[CHUNK_LOCATIONS].count + 1, sizeof *locations);
    AUTO_FREE uint32_t *stacks = memory_zeroed(tables[CHUNK_STACKS].count + 1, sizeof *stacks);
    AUTO_FREE struct site_memo *sites = memory_zeroed(tables[CHUNK_SITES].count + 1, sizeof *sites);
    struct adding adding = {intake, chunk, intake->profile, locations, stacks, .sites = sites};
    if (intake->takes_hits)
        take_table(&adding, CHUNK_HITS, take_hit);
    else
        take_table(&adding, CHUNK_COUNTS, take_count);
    if (!intake->details.without_stacks)
        take_table(&adding, CHUNK_CELLS, take_cell);
    take_table(&adding, CHUNK_VALUES, take_value);
    take_table(&adding, CHUNK_CPUS, take_cpu);
    for (uint64_t field = 1; field <= tables[CHUNK_STEPS].count; field++) {
        const struct chunk_step *step = chunk_row(chunk, CHUNK_STEPS, field);
        if (enter_step(&adding, field))
            commit_step(&adding, step->lost);
    }
    timeline_fit(&intake->profile->timeline);
    profile_keep_budget(intake->profile);
}

void run_intake_free(struct run_intake *intake)
{
    ARRAY_FREE(intake->events);
    TABLE_FREE(intake->serials);
}
