#include "query/annotation.h"

#include "base/clock.h"
#include "base/text.h"
#include "profile/inlining.h"
#include "query/heap/holders.h"
#include "sample/kinds/prediction.h"
#include "symbolize/load.h"

struct hit {
    struct frame frame;
    struct inline_chain chain; /* up to the annotated function */
    size_t column;
    struct amount amount;
    bool is_branch, is_missed; /* of an entry of a branch record, which has no column */
};

struct search {
    struct annotation *annotation;
    struct profile *profile;
    const struct query *query;
    struct selection selection;
    bool inlined;
    uint16_t branch_event;
    ARRAY(struct hit) hits;
};

static void visit_site(void *context, uint32_t id, struct amount amount)
{
    struct search *search = context;
    struct profile *profile = search->profile;
    const struct site *site = &profile->store.sites.items[id];
    struct location *location = &profile->store.locations.items[site_location(profile, site)];
    uint32_t function = search->annotation->function;
    size_t column = 0;
    while (column < search->query->event_count && search->query->events[column] != site->key.event)
        column++;
    bool is_branch = search->branch_event && site->key.event == search->branch_event;
    if ((column == search->query->event_count && !is_branch) ||
        (search->inlined ? location->key.module != profile->names->functions.items[function].module
                         : names_resolve(profile->names, location) != function) ||
        selection_judge(&search->selection, profile, site) >= SITE_HIDDEN)
        return;
    struct inline_chain chain = inline_chain_at(profile->names, location);
    search->annotation->is_loading |= chain.items->line == LINE_LOADING;
    while (chain.count && chain.items[chain.count - 1].function != function)
        chain.count--;
    if (chain.count)
        ARRAY_PUSH(search->hits, (struct hit){location->key, chain, column, amount, is_branch,
                                              store_label(&profile->store, site->key.labels,
                                                          LABEL_PREDICTION) == PREDICTION_WRONG});
}

/* The hottest, so that an inlined function shows the code of its main host. One that only calls
 * others has no samples, but is in their stacks. */
static bool find_any_frame(const struct search *search, struct frame *frame)
{
    uint64_t most = 0;
    ARRAY_EACH(hit, search->hits) {
        if (hit->amount.samples > most)
            *frame = hit->frame;
        most = MAX(most, hit->amount.samples);
    }
    if (most)
        return true;
    ARRAY_EACH(location, search->profile->store.locations) {
        *frame = location->key;
        if (frame->module &&
            names_resolve(search->profile->names, location) == search->annotation->function)
            return true;
    }
    return false;
}

struct annotation_job {
    struct job job;
    struct annotation *annotation; /* NULL once that has been freed */
    const struct symbol_sources *sources;
    struct frame frame;
    pid_t pid;
    struct error problem;
    struct code code;
    struct source_file source;
    char path[PATH_MAX];
};

/* With a table of its own, as the reader may replace or drop the one that it has. */
static void run_code_job(struct job *job)
{
    struct annotation_job *own = (struct annotation_job *)job;
    CLEANUP(symtab_free) struct symtab table;
    struct offset_list sampled = {.list = {.items = &own->frame.offset, .count = 1}};
    load_symbols(own->sources, own->frame.module, own->pid, sampled, &table);
    code_read(own->sources, own->frame.module, own->pid, &table, own->frame.offset, &own->code,
              &own->problem);
}

static void run_source_job(struct job *job)
{
    struct annotation_job *own = (struct annotation_job *)job;
    source_file_read(&own->source, own->sources, own->path, own->pid, &own->problem);
}

static void finish_job(struct job *job)
{
    struct annotation_job *own = (struct annotation_job *)job;
    struct annotation *annotation = own->annotation;
    if (!annotation) {
        code_free(&own->code);
        source_file_free(&own->source);
    } else if (own == annotation->code_job) {
        annotation->code_job = NULL;
        annotation->code = own->code;
        annotation->code_problem = own->problem;
    } else {
        annotation->source_job = NULL;
        annotation->source = own->source;
        annotation->source_problem = own->problem;
    }
    free(own);
}

static struct annotation_job *start_job(const struct search *search, void (*run)(struct job *job),
                                        struct frame frame, const char *path)
{
    struct annotation_job *job = memory_zeroed(1, sizeof *job);
    job->job = (struct job){.run = run, .finish = finish_job};
    job->annotation = search->annotation;
    job->sources = &search->profile->names->sources;
    job->frame = frame;
    job->pid = symbolizer_find(frame.module)->pid;
    text_copy(job->path, sizeof job->path, path);
    worker_submit(&search->profile->names->file_reader, &job->job);
    return job;
}

static void read_code(const struct search *search, struct frame frame)
{
    struct annotation *annotation = search->annotation;
    if (annotation->module || !symbolizer_find(frame.module)->edition)
        return;
    annotation->module = frame.module;
    names_pin(search->profile->names, PIN_MODULE, (uintptr_t)frame.module);
    annotation->code_job = start_job(search, run_code_job, frame, "");
}

static uint32_t own_line(const struct search *search, struct frame frame)
{
    ARRAY_EACH(hit, search->hits) {
        uint32_t line = hit->chain.items[hit->chain.count - 1].line;
        if (line > LINE_LOADING)
            return line;
    }
    struct inline_chain chain =
        inline_chain_at(search->profile->names, &(struct location){.key = frame});
    return chain.items[chain.count - 1].line;
}

static void read_source(const struct search *search, struct frame frame)
{
    struct annotation *annotation = search->annotation;
    const struct names *names = search->profile->names;
    uint32_t line = annotation->file ? LINE_UNKNOWN : own_line(search, frame);
    annotation->is_loading |= line == LINE_LOADING;
    if (!annotation->file && line == LINE_UNKNOWN) {
        error_set(&annotation->source_problem, false, 0, "%s has no line numbers",
                  frame.module->name);
        if (frame.module->identity.kind == MODULE_FILE)
            error_set_fix(&annotation->source_problem,
                          "build it with -g, or install its debug file");
    }
    if (line <= LINE_LOADING)
        return;
    annotation->file = names->lines.items[line].key.file + 1;
    annotation->first_line = names->lines.items[line].key.number;
    annotation->source_problem = (struct error){0};
    names_pin(search->profile->names, PIN_LINE, line);
    annotation->source_job = start_job(search, run_source_job, frame,
                                       pool_string(&names->strings, annotation->file - 1));
}

static void add_to(struct annotated *sum, const struct hit *hit)
{
    if (!hit->is_branch)
        amount_add(&sum->amounts[hit->column], hit->amount);
    sum->taken += hit->is_branch ? hit->amount.samples : 0;
    sum->missed += hit->is_missed ? hit->amount.samples : 0;
}

/* Code from other files counts at the line that inlined it. */
static void add_to_line(const struct search *search, const struct hit *hit)
{
    struct annotation *annotation = search->annotation;
    bool ranked = hit->column == search->query->ranked;
    for (size_t i = 0; i < hit->chain.count; i++) {
        const struct source_line *line =
            &search->profile->names->lines.items[hit->chain.items[i].line];
        if (line->key.file + 1 != annotation->file ||
            line->key.number - 1 >= annotation->lines.count)
            continue;
        struct annotated *sum = &annotation->lines.items[line->key.number - 1];
        add_to(sum, hit);
        if (i && ranked && hit->amount.period > sum->inlined_period) {
            sum->inlined = hit->chain.items[i - 1].function + 1;
            sum->inlined_period = hit->amount.period;
        }
        return;
    }
    annotation->lineless_period += ranked ? hit->amount.period : 0;
}

/* An interrupt waits for the slow instruction to finish, and so reports the one after it. */
static void undo_skid(const struct search *search, struct hit *hit, size_t *index)
{
    const struct instruction *instructions = search->annotation->code.instructions.items;
    if (search->inlined || hit->is_branch ||
        !search->profile->events.items[search->query->events[hit->column]].skids ||
        !instructions[*index].follows_previous)
        return;
    hit->frame.offset = instructions[--*index].offset;
    hit->chain = inline_chain_at(search->profile->names, &(struct location){.key = hit->frame});
    search->annotation->is_loading |= hit->chain.items->line == LINE_LOADING;
}

static void add_hit(const struct search *search, struct hit *hit)
{
    struct annotation *annotation = search->annotation;
    size_t index = hit->frame.module == annotation->module
                       ? code_find(&annotation->code, hit->frame.offset)
                       : SIZE_MAX;
    if (index != SIZE_MAX) {
        undo_skid(search, hit, &index);
        add_to(&annotation->instructions.items[index], hit);
    }
    add_to(&annotation->whole, hit);
    add_to_line(search, hit);
}

void annotation_update(struct annotation *annotation, struct profile *profile,
                       const struct query *query)
{
    struct search search = {annotation,
                            profile,
                            query,
                            query->selection,
                            profile->names->functions.items[annotation->function].inlined,
                            .branch_event =
                                profile_branch_event(profile, query->events[query->ranked])};
    struct frame frame;
    search.selection.zoom = zoom_of_tasks(&query->selection.zoom);
    annotation->is_loading = false;
    annotation->tells_mispredictions =
        profile->events.items[search.branch_event].tells_mispredictions;
    annotation->whole = (struct annotated){0};
    annotation->lineless_period = annotation->lines.count = annotation->instructions.count = 0;
    profile_each_site(profile, query->selection.range, visit_site, &search);
    if (find_any_frame(&search, &frame) && frame.module) {
        read_code(&search, frame);
        read_source(&search, frame);
    } else if (!annotation->module) {
        error_set(&annotation->source_problem, false, 0, "no sample lies in it");
    }
    annotation->is_loading |= annotation->source_job || annotation->code_job;
    ARRAY_EXTEND(annotation->lines, annotation->source.lines.count);
    ARRAY_EXTEND(annotation->instructions, annotation->code.instructions.count);
    ARRAY_EACH(hit, search.hits)
        add_hit(&search, hit);
    ARRAY_FREE(search.hits);
}

void annotation_free(struct annotation *annotation)
{
    if (annotation->source_job)
        annotation->source_job->annotation = NULL;
    if (annotation->code_job)
        annotation->code_job->annotation = NULL;
    source_file_free(&annotation->source);
    code_free(&annotation->code);
    ARRAY_FREE(annotation->lines);
    ARRAY_FREE(annotation->instructions);
}

void annotation_list_code(const struct annotation *annotation, struct profile *profile,
                          struct code_rows *rows)
{
    struct source_line last = {0};
    rows->list.count = 0;
    for (size_t i = 0; i < annotation->instructions.count; i++) {
        struct location location = {
            .key = {annotation->module, annotation->code.instructions.items[i].offset}};
        uint32_t line = inline_chain_at(profile->names, &location).items->line;
        struct code_row row = {i, true,
                               line > LINE_LOADING ? profile->names->lines.items[line]
                                                   : (struct source_line){{0, 0}}};
        if (row.line.key.number && memcmp(&row.line, &last, sizeof last) != 0)
            ARRAY_PUSH(rows->list, row);
        row.heading = false;
        ARRAY_PUSH(rows->list, row);
        last = row.line;
    }
}

const char *annotation_heading_text(const struct annotation *annotation, const struct code_row *row)
{
    size_t index = row->line.key.number - 1;
    if (row->line.key.file + 1 != annotation->file || index >= annotation->source.lines.count)
        return "";
    return annotation->source.lines.items[index] +
           strspn(annotation->source.lines.items[index], " \t");
}

bool annotation_source_is_newer(const struct annotation *annotation)
{
    return annotation->code.modified_ns &&
           annotation->source.modified_ns > annotation->code.modified_ns + NS_PER_S;
}
