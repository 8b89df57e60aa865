#include "chunk/from_profile.h"

#include <unistd.h>

#include "chunk/chunk_file.h"
#include "profile/inlining.h"

/* Each chunk repeats the names, so a long run has longer chunks, and not more of them. */
enum { LEAST_STEPS = 10, MOST_CHUNKS = 16 };

struct cutting {
    struct profile *profile;
    const bool *taken;
    bool by_function;
    uint32_t hit_event; /* with that: the one whose instructions are kept too */
    struct chunk chunk;
    /* By the store's ids: the chunk's field, or 0 until it has one. */
    uint32_t *locations, *stacks, *sites;
};

/* A file that is handed on must not tell where the kernel lies. A place in a page does not. */
static uint64_t without_kernel_base(const struct module *module, uint64_t address, uint64_t page)
{
    return module && module_is_kernel(module) ? page << 12 | (address & 0xfff) : address;
}

static uint64_t add_module(struct cutting *cutting, const struct module *module)
{
    struct chunk *chunk = &cutting->chunk;
    if (!module)
        return 0;
    const struct module_symbols *symbols = symbolizer_find(module);
    const struct build_id *id =
        symbols->build_id.size ? &symbols->build_id : &module->identity.build_id;
    struct chunk_module row = {.serial = cutting->by_function ? 0 : module->serial,
                               .number = module->identity.first_line};
    row.kind = chunk_add_text(chunk, module_kind_names[module->identity.kind]);
    row.path = chunk_add_text(chunk, module->path);
    row.name = chunk_add_text(chunk, module->name);
    row.function = chunk_add_text(chunk, module->function);
    row.build_id = chunk_add_text(chunk, build_id_text(id).text);
    row.problem = chunk_add_text(chunk, symbols->problem);
    return chunk_intern(chunk, CHUNK_MODULES, &row);
}

static uint64_t add_function(struct cutting *cutting, uint32_t id)
{
    struct chunk *chunk = &cutting->chunk;
    const struct names *names = cutting->profile->names;
    const struct function *function = &names->functions.items[id];
    struct chunk_function row = {.module = add_module(cutting, function->module),
                                 .start =
                                     without_kernel_base(function->module, function->key.start, 0),
                                 .is_named = function->named,
                                 .is_inlined = function->inlined,
                                 .can_be_root = function->can_be_root,
                                 .waits = function->waits};
    row.object = chunk_add_text(chunk, names_object(names, id));
    row.symbol = chunk_add_text(chunk, function->loading
                                           ? "[unknown]"
                                           : pool_string(&names->strings, function->key.symbol));
    return chunk_intern(chunk, CHUNK_FUNCTIONS, &row);
}

static uint64_t add_location(struct cutting *cutting, uint32_t id)
{
    struct chunk *chunk = &cutting->chunk;
    struct names *names = cutting->profile->names;
    struct location *location = &cutting->profile->store.locations.items[id];
    if (cutting->locations[id])
        return cutting->locations[id];
    const struct module *module = location->key.module;
    /* The offsets of a runtime's function are its lines. Native ones would need DWARF. */
    bool is_function = cutting->by_function && module && module->identity.kind != MODULE_FUNCTION;
    struct inline_frame alone = {names_resolve(names, location), LINE_UNKNOWN, 0};
    struct inline_chain chain =
        is_function ? (struct inline_chain){&alone, 1} : inline_chain_at(names, location);
    struct chunk_location row = {
        add_module(cutting, module),
        is_function ? 0 : without_kernel_base(module, location->key.offset, id), 0};
    for (size_t i = chain.count; i-- > 0;) {
        struct chunk_source source = {add_function(cutting, chain.items[i].function),
                                      .first_line = chain.items[i].first_line, .outer = row.source};
        if (chain.items[i].line > LINE_LOADING) {
            const struct source_line *line = &names->lines.items[chain.items[i].line];
            source.file = chunk_add_text(chunk, pool_string(&names->strings, line->key.file));
            source.line = line->key.number;
        }
        row.source = chunk_intern(chunk, CHUNK_SOURCES, &source);
    }
    return cutting->locations[id] = (uint32_t)chunk_intern(chunk, CHUNK_LOCATIONS, &row);
}

static uint64_t add_stack(struct cutting *cutting, uint32_t id)
{
    struct stack stack = store_stack(&cutting->profile->store, id);
    uint64_t field = 0;
    if (cutting->stacks[id])
        return cutting->stacks[id];
    for (size_t i = stack.count; i-- > 0;) {
        struct chunk_stack row = {add_location(cutting, stack.locations[i]), field};
        field = chunk_intern(&cutting->chunk, CHUNK_STACKS, &row);
    }
    return cutting->stacks[id] = (uint32_t)field;
}

static uint64_t add_labels(struct cutting *cutting, uint32_t set)
{
    const struct store *store = &cutting->profile->store;
    struct labels labels = store_labels(store, set);
    uint64_t field = 0;
    for (const struct label *label = labels.items; label && label < labels.items + labels.count;
         label++) {
        const struct label_type *type = &label_types[label->key];
        struct chunk_label row = {chunk_add_text(&cutting->chunk, type->name), .next = field};
        if (type->kind == LABEL_IS_NUMBER)
            row.number = label->value;
        else if (type->kind == LABEL_IS_STACK)
            row.stack = add_stack(cutting, (uint32_t)label->value - 1);
        else
            row.text = chunk_add_text(&cutting->chunk,
                                      pool_string(&store->texts, (uint32_t)label->value - 1));
        field = chunk_intern(&cutting->chunk, CHUNK_LABELS, &row);
    }
    return field;
}

static uint64_t add_task(struct cutting *cutting, uint32_t id)
{
    const struct task *task = &cutting->profile->store.tasks.items[id].key;
    struct chunk_task row = {(uint32_t)task->pid, (uint32_t)task->tid,
                             .label = add_labels(cutting, task->labels)};
    row.process_serial = cutting->by_function ? 0 : task->process_serial;
    row.thread_serial = cutting->by_function ? 0 : task->thread_serial;
    row.comm = chunk_add_text(&cutting->chunk, task->comm);
    row.process_comm = chunk_add_text(&cutting->chunk, task->process_comm);
    return chunk_intern(&cutting->chunk, CHUNK_TASKS, &row);
}

static uint64_t add_site(struct cutting *cutting, uint32_t id)
{
    struct site_key key = cutting->profile->store.sites.items[id].key;
    if (cutting->sites[id])
        return cutting->sites[id];
    struct chunk_site row = {key.event, add_task(cutting, key.task), .is_kernel = key.kernel};
    row.location = add_location(cutting, key.location);
    row.label = add_labels(cutting, key.labels);
    return cutting->sites[id] = (uint32_t)chunk_intern(&cutting->chunk, CHUNK_SITES, &row);
}

static void add_count(struct cutting *cutting, uint64_t step, uint32_t site, struct amount amount)
{
    if (cutting->taken[site] && !amount_is_empty(amount))
        chunk_append(
            &cutting->chunk, CHUNK_COUNTS,
            &(struct chunk_count){step, add_site(cutting, site), amount.samples, amount.period});
}

/* Only a compiler has a use for these, and only LLVM's, so other code takes no room. */
static void add_hit(struct cutting *cutting, uint64_t step, uint32_t id, struct amount amount)
{
    struct profile *profile = cutting->profile;
    struct site_key site = profile->store.sites.items[id].key;
    struct location *location = &profile->store.locations.items[site.location];
    const struct module *module = location->key.module;
    if (!cutting->taken[id] || !amount.samples || site.event != cutting->hit_event || !module ||
        module->identity.kind != MODULE_FILE || !symbolizer_find(module)->is_from_llvm)
        return;
    uint32_t function = names_resolve(profile->names, location);
    uint64_t distance = location->key.offset - profile->names->functions.items[function].key.start;
    chunk_append(&cutting->chunk, CHUNK_HITS,
                 &(struct chunk_hit){step, add_site(cutting, id), distance, amount.samples});
}

static void add_cell(struct cutting *cutting, uint64_t step, uint32_t id, struct amount amount)
{
    struct cell_key cell = cutting->profile->store.cells.items[id].key;
    if (!cutting->taken[cell.site] || amount_is_empty(amount))
        return;
    struct chunk_cell row = {step, add_site(cutting, cell.site), 0, amount.samples, amount.period};
    row.stack = add_stack(cutting, cell.stack);
    chunk_append(&cutting->chunk, CHUNK_CELLS, &row);
}

static void add_value(struct cutting *cutting, uint64_t step, uint32_t site, enum value_kind kind,
                      uint64_t value)
{
    if (!cutting->taken[site] || !value)
        return;
    struct chunk_value row = {step, add_site(cutting, site), 0, value};
    row.name = chunk_add_text(&cutting->chunk, value_types[kind].name);
    chunk_append(&cutting->chunk, CHUNK_VALUES, &row);
}

static uint64_t begin_step(struct cutting *cutting, struct time_range time, uint64_t lost)
{
    return chunk_append(&cutting->chunk, CHUNK_STEPS,
                        &(struct chunk_step){time.begin_ns, time_range_length_ns(time), lost});
}

static void add_deltas(struct cutting *cutting, uint64_t step, const struct time_step *own)
{
    DELTAS_EACH(delta, own->layers[LAYER_SITES]) {
        add_count(cutting, step, delta.id, delta.amount);
        if (cutting->by_function)
            add_hit(cutting, step, delta.id, delta.amount);
    }
    DELTAS_EACH(delta, own->layers[LAYER_CELLS])
        add_cell(cutting, step, delta.id, delta.amount);
    DELTAS_EACH(delta, own->layers[LAYER_VALUES])
        add_value(cutting, step, delta.id / VALUE_KIND_COUNT, delta.id % VALUE_KIND_COUNT,
                  delta.amount.period);
    DELTAS_EACH(delta, own->layers[LAYER_CPUS])
        chunk_append(&cutting->chunk, CHUNK_CPUS,
                     &(struct chunk_cpu){step, delta.id / MAX_CPUS, delta.id % MAX_CPUS,
                                         delta.amount.samples, delta.amount.period});
}

static void add_totals(struct cutting *cutting, struct time_range time)
{
    const struct store *store = &cutting->profile->store;
    uint64_t step = begin_step(cutting, time, 0);
    for (uint32_t id = 0; id < store->sites.count; id++)
        add_count(cutting, step, id, store->sites.items[id].total);
    for (uint32_t id = 0; id < store->cells.count; id++)
        add_cell(cutting, step, id, store->cells.items[id].total);
    ARRAY_EACH(site, store->values) {
        for (enum value_kind kind = 0; kind < VALUE_KIND_COUNT; kind++)
            add_value(cutting, step, site->key, kind, site->total.of[kind]);
    }
}

static struct cutting cutting_open(struct profile *profile, const bool *taken)
{
    const struct store *store = &profile->store;
    return (struct cutting){profile, taken,
                            .locations = memory_zeroed(store->locations.count, sizeof(uint32_t)),
                            .stacks = memory_zeroed(store->stacks.entries.count, sizeof(uint32_t)),
                            .sites = memory_zeroed(store->sites.count, sizeof(uint32_t))};
}

static void cutting_close(struct cutting *cutting)
{
    free(cutting->locations);
    free(cutting->stacks);
    free(cutting->sites);
    chunk_free(&cutting->chunk);
}

static void write_chunk(struct profile *profile, const bool *taken, const struct chunk_head *head,
                        struct step_span steps, FILE *out)
{
    CLEANUP(cutting_close) struct cutting cutting = cutting_open(profile, taken);
    if (!head->step_ns)
        add_totals(&cutting, head->time);
    STEPS_EACH(step, steps)
        add_deltas(&cutting, begin_step(&cutting, step->time, step->lost), step);
    chunk_file_add(out, head, &cutting.chunk);
}

struct chunk profile_cut_seconds(struct profile *profile, const bool *taken, struct time_range time,
                                 uint64_t to_unix_ns)
{
    CLEANUP(cutting_close) struct cutting cutting = cutting_open(profile, taken);
    struct step_span rest = timeline_steps_in(&profile->timeline, (struct time_range){0});
    cutting.by_function = true;
    cutting.hit_event = profile_busy_event(profile);
    for (uint64_t begin_ns = time.begin_ns; begin_ns < time.end_ns; begin_ns += NS_PER_S) {
        struct step_span own = {rest.first, 0};
        uint64_t lost = 0;
        for (; rest.count && rest.first->time.begin_ns + to_unix_ns < begin_ns + NS_PER_S;
             rest.first++, rest.count--, own.count++)
            lost += rest.first->lost;
        uint64_t second = begin_step(&cutting, time_range_around(begin_ns, NS_PER_S), lost);
        STEPS_EACH(step, own)
            add_deltas(&cutting, second, step);
    }
    struct chunk chunk = cutting.chunk;
    cutting.chunk = (struct chunk){0};
    return chunk;
}

void profile_write_chunks(struct profile *profile, const bool *taken, struct chunk_head *head,
                          FILE *out)
{
    const struct timeline *timeline = &profile->timeline;
    struct step_span rest = timeline_steps_in(timeline, (struct time_range){0});
    size_t each = MAX(LEAST_STEPS, (rest.count + MOST_CHUNKS - 1) / MOST_CHUNKS);
    head->run = clock_read_ns(CLOCK_REALTIME) ^ (uint64_t)getpid() << 40;
    head->time = (struct time_range){profile->begin_ns, profile->end_ns};
    head->span.end_ns = profile->begin_ns;
    head->step_ns = timeline_is_kept(timeline) ? timeline_step_ns(timeline) : 0;
    head->lost_metadata = profile->lost_metadata;
    ARRAY_APPEND(head->events, profile->events.items, profile->events.count);
    ARRAY_APPEND(head->gaps, profile->gaps.items, profile->gaps.count);
    chunk_file_begin(out);
    do {
        struct step_span steps = {rest.first, MIN(each, rest.count)};
        rest = steps.count < rest.count
                   ? (struct step_span){rest.first + steps.count, rest.count - steps.count}
                   : (struct step_span){0};
        uint64_t end_ns = rest.count ? rest.first->time.begin_ns : profile->end_ns;
        head->span.begin_ns = head->span.end_ns;
        head->span.end_ns = MAX(head->span.begin_ns, MIN(end_ns, profile->end_ns));
        write_chunk(profile, taken, head, steps, out);
    } while (rest.count);
}
