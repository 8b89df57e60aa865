#include "report/recording/script.h"

#include <inttypes.h>
#include <stdarg.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "profile/inlining.h"

enum { FLUSH_BYTES = 60 * 1024 };

/* Each frame is printed very often, so its text is made once. */
struct piece {
    const char *text; /* NULL until then */
    size_t size;
};

struct event_style {
    unsigned fields;
    bool has_stacks;
    char *name;
    struct piece *in_stack, *alone; /* by frame; shared by the events that have the same fields */
};

struct site_memo {
    struct piece task;
    bool is_shown;
};

struct printer {
    const struct script *script;
    const struct sample_list *list;
    struct profile *profile;
    struct arena arena;
    struct event_style *events;
    struct site_memo *sites;
    int name_width;
    struct bytes pending;
};

static void write_safe(const char *text, FILE *out)
{
    AUTO_FREE char *safe = text_escape(text, TEXT_PRINTABLE);
    fputs(safe, out);
}

static uint64_t offset_in_symbol(struct names *names, struct frame frame)
{
    const struct symtab *table = frame.module->identity.kind == MODULE_FUNCTION
                                     ? NULL
                                     : symbolizer_table(names->symbolizer, frame.module);
    bool is_data = frame.module->identity.kind == MODULE_DATA;
    uint64_t offset = frame.offset & ~(is_data ? DATA_PAST_FILE | DATA_IN_HEAP : 0);
    uint64_t address = table ? symtab_address(table, offset) : 0;
    const struct symbol *symbol = table ? symtab_find(table, address) : NULL;
    return symbol ? address - symbol->start : 0;
}

static const char *object_of(struct names *names, struct frame frame, uint32_t function)
{
    enum module_kind kind = frame.module->identity.kind;
    const char *name = names_object(names, function);
    return kind == MODULE_FILE || kind == MODULE_FUNCTION || kind == MODULE_KERNEL_OBJECT ||
                   (kind == MODULE_DATA && *name != '[')
               ? frame.module->path
               : name;
}

static void write_place(struct names *names, const struct listed_frame *listed, struct frame frame,
                        uint32_t function, unsigned fields, FILE *out)
{
    const struct function *entry = &names->functions.items[function];
    bool is_named = entry->named;
    bool is_inlined = entry->inlined;
    if (fields & FIELD_SYM) {
        fputc(' ', out);
        write_safe(is_named ? names_symbol(names, function) : "[unknown]", out);
    }
    if (fields & FIELD_SYM && fields & FIELD_SYMOFF && is_named)
        fprintf(out, "+0x%" PRIx64, offset_in_symbol(names, frame) + listed->key.is_past);
    if (!(fields & (FIELD_DSO | FIELD_DSOFF)) || is_inlined)
        return;
    fputs(" (", out);
    write_safe(object_of(names, frame, function), out);
    if (fields & FIELD_DSOFF && frame.module->identity.kind != MODULE_UNKNOWN)
        fprintf(out, "+0x%" PRIx64, listed->key.address);
    fputc(')', out);
}

static void write_line(const struct printer *printer, const struct listed_frame *listed,
                       struct frame frame, uint32_t line, FILE *out)
{
    struct names *names = printer->profile->names;
    if (frame.module->identity.kind == MODULE_UNKNOWN)
        return;
    fputs("\n  ", out);
    if (line <= LINE_LOADING) {
        write_safe(frame.module->name, out);
        fprintf(out, "[%" PRIx64 "]", listed->key.address);
        return;
    }
    const char *path = pool_string(&names->strings, names->lines.items[line].key.file);
    write_safe(printer->script->shows_whole_paths ? path : text_base_name(path), out);
    fprintf(out, ":%u", names->lines.items[line].key.number);
}

static bool needs_lines(const struct script *script, unsigned fields, bool in_stack)
{
    return fields & FIELD_SRCLINE || (in_stack && !script->selection.without_inlined);
}

static struct piece keep_piece(struct printer *printer, struct memory_stream *memory)
{
    const char *text = memory_stream_text(memory);
    return (struct piece){arena_copy_string(&printer->arena, text), memory->size};
}

static __attribute__((noinline)) struct piece make_piece(struct printer *printer, uint32_t id,
                                                         unsigned fields, bool in_stack)
{
    struct names *names = printer->profile->names;
    const struct listed_frame *listed = &printer->list->frames.items[id];
    struct location *location = &printer->profile->store.locations.items[listed->key.location];
    struct inline_frame alone = {names_resolve(names, location), LINE_UNKNOWN, 0};
    struct inline_chain chain = needs_lines(printer->script, fields, in_stack)
                                    ? inline_chain_at(names, location)
                                    : (struct inline_chain){&alone, 1};
    CLEANUP(memory_stream_free) struct memory_stream memory;
    FILE *out = memory_stream_open(&memory);
    alone.line = chain.items->line;
    if (!in_stack || printer->script->selection.without_inlined)
        chain = (struct inline_chain){&alone, 1};
    for (const struct inline_frame *call = chain.items; call < chain.items + chain.count; call++) {
        if (in_stack)
            fprintf(out, "\t%16" PRIx64, listed->key.address);
        write_place(names, listed, location->key, call->function, fields, out);
        if (fields & FIELD_SRCLINE)
            write_line(printer, listed, location->key, call->line, out);
        fputs(call + 1 < chain.items + chain.count ? " (inlined)\n" : in_stack ? "\n" : "", out);
    }
    return keep_piece(printer, &memory);
}

static void add_piece(struct printer *printer, struct piece piece)
{
    bytes_add(&printer->pending, piece.text, piece.size);
}

static PRINTF_LIKE(2) void add_text(struct printer *printer, const char *format, ...)
{
    enum { ROOM = 2 * EVENT_NAME_SIZE * 4 };
    va_list values;
    va_start(values, format);
    ARRAY_RESERVE(printer->pending.data, ROOM);
    int length =
        vsnprintf(printer->pending.data.items + printer->pending.data.count, ROOM, format, values);
    printer->pending.data.count += (size_t)MIN(MAX(length, 0), ROOM - 1);
    va_end(values);
}

static void add_stack(struct printer *printer, const struct event_style *style,
                      const struct listed_sample *sample)
{
    struct stack callers =
        sample->callers == NO_ID ? (struct stack){0} : printer->list->stacks.items[sample->callers];
    size_t count = callers.count + 1;
    if (printer->script->most_frames)
        count = MIN(count, printer->script->most_frames);
    bytes_add(&printer->pending, "\n", 1);
    for (size_t i = 0; sample->leaf != NO_ID && i < count; i++) {
        uint32_t id = i ? callers.locations[i - 1] : sample->leaf;
        if (!style->in_stack[id].text)
            style->in_stack[id] = make_piece(printer, id, style->fields, true);
        add_piece(printer, style->in_stack[id]);
    }
}

static void add_alone(struct printer *printer, const struct event_style *style, uint32_t id)
{
    if (!style->alone[id].text)
        style->alone[id] = make_piece(printer, id, style->fields, false);
    add_piece(printer, style->alone[id]);
}

static void add_extras(struct printer *printer, const struct event_style *style,
                       const struct listed_extras *extras)
{
    if (style->fields & FIELD_TRACE && extras->raw && printer->script->formats) {
        AUTO_FREE char *safe =
            text_escape(tracepoint_text(printer->script->formats, extras->raw), TEXT_PRINTABLE);
        bytes_add(&printer->pending, safe, strlen(safe));
    }
    if (style->fields & FIELD_ADDR)
        add_text(printer, "%16" PRIx64, extras->address);
    if (style->fields & FIELD_ADDR && extras->data != NO_ID)
        add_alone(printer, style, extras->data);
    if (style->fields & FIELD_WEIGHT)
        add_text(printer, "%16" PRIu64, extras->latency);
}

static void add_branches(struct printer *printer, const struct listed_extras *extras)
{
    for (size_t i = 0; i < extras->branch_count; i++) {
        const struct perf_branch_entry *entry = &extras->branches[i];
        add_text(printer, " 0x%llx/0x%llx/%c/%c/%c/%u/ ", entry->from, entry->to,
                 entry->mispred     ? 'M'
                 : entry->predicted ? 'P'
                                    : '-',
                 entry->in_tx ? 'X' : '-', entry->abort ? 'A' : '-', (unsigned)entry->cycles);
    }
}

static void study_site(struct printer *printer, uint32_t id)
{
    const struct site *site = &printer->profile->store.sites.items[id];
    const struct task *task = &printer->profile->store.tasks.items[site->key.task].key;
    const struct event_style *style = &printer->events[site->key.event];
    AUTO_FREE char *comm = text_escape(task->comm, TEXT_PRINTABLE);
    CLEANUP(memory_stream_free) struct memory_stream memory;
    FILE *out = memory_stream_open(&memory);
    unsigned ids = style->fields & (FIELD_PID | FIELD_TID);
    if (style->fields & FIELD_COMM)
        fprintf(out, "%*s ", style->has_stacks ? 0 : 16, comm);
    if (ids == (FIELD_PID | FIELD_TID))
        fprintf(out, "%5d/%-5d ", task->pid, task->tid);
    else if (ids)
        fprintf(out, "%5d ", ids == FIELD_PID ? task->pid : task->tid);
    printer->sites[id] =
        (struct site_memo){keep_piece(printer, &memory),
                           style->fields && selection_judge(&printer->script->selection,
                                                            printer->profile, site) == SITE_SHOWN};
}

static void add_sample(struct printer *printer, const struct listed_sample *sample)
{
    static const struct listed_extras none = {.data = NO_ID};
    const struct script *script = printer->script;
    const struct event_style *style =
        &printer->events[printer->profile->store.sites.items[sample->site].key.event];
    const struct listed_extras *extras = sample->extras ? sample->extras : &none;
    uint64_t time_ns =
        sample->time_ns - (script->from_first_sample ? printer->list->samples.items->time_ns : 0);
    add_piece(printer, printer->sites[sample->site].task);
    if (style->fields & FIELD_CPU)
        add_text(printer, "[%03d] ", (int)sample->cpu);
    if (style->fields & FIELD_TIME)
        add_text(printer, "%5" PRIu64 ".%0*" PRIu64 ": ", time_ns / NS_PER_S,
                 script->shows_ns ? 9 : 6, time_ns % NS_PER_S / (script->shows_ns ? 1 : 1000));
    if (style->fields & FIELD_PERIOD)
        add_text(printer, "%10" PRIu64 " ", sample->period);
    if (style->fields & FIELD_EVENT)
        add_text(printer, "%*s: ", printer->name_width, style->name);
    add_extras(printer, style, extras);
    if (style->has_stacks) {
        add_stack(printer, style, sample);
    } else if (style->fields & FIELD_IP) {
        add_text(printer, " %16" PRIx64, sample->ip);
        add_alone(printer, style, sample->own);
    }
    if (style->fields & FIELD_BRSTACK)
        add_branches(printer, extras);
    bytes_add(&printer->pending, "\n", 1);
}

static bool shows_stacks(const struct script *script, const struct profile_event *event)
{
    return script_fields_of(&script->fields, event) & FIELD_IP &&
           event->sample_type & PERF_SAMPLE_CALLCHAIN && !script->hides_stacks;
}

static void choose_style(struct printer *printer, size_t id)
{
    const struct profile_event *event = &printer->profile->events.items[id];
    struct event_style *style = &printer->events[id];
    const struct event_style *like = printer->events;
    size_t frames = printer->list->frames.count;
    *style = (struct event_style){
        event->dropped ? 0 : script_fields_of(&printer->script->fields, event),
        shows_stacks(printer->script, event), .name = text_escape(event->name, TEXT_PRINTABLE)};
    if (!event->dropped)
        printer->name_width = MAX(printer->name_width, (int)strlen(style->name));
    while (like->fields != style->fields)
        like++;
    size_t size = (2 * frames + 1) * sizeof(struct piece);
    style->in_stack =
        like != style ? like->in_stack : memset(arena_allocate(&printer->arena, size), 0, size);
    style->alone = style->in_stack + frames;
}

void script_ask_for_lines(const struct script *script, const struct sample_list *list)
{
    struct profile *profile = list->profile;
    bool needed = false;
    ARRAY_EACH(event, profile->events)
        needed |= needs_lines(script, script_fields_of(&script->fields, event),
                              shows_stacks(script, event));
    for (size_t i = 0; needed && i < profile->store.locations.count; i++)
        inline_chain_at(profile->names, &profile->store.locations.items[i]);
}

void write_script(const struct script *script, const struct sample_list *list, FILE *out)
{
    struct profile *profile = list->profile;
    AUTO_FREE struct event_style *events = memory_zeroed(profile->events.count, sizeof *events);
    AUTO_FREE struct site_memo *sites =
        memory_zeroed(profile->store.sites.count + 1, sizeof *sites);
    struct printer printer = {script, list, profile, .events = events, .sites = sites};
    for (size_t id = 0; id < profile->events.count; id++)
        choose_style(&printer, id);
    for (size_t i = 0; i < list->samples.count && !ferror(out); i++) {
        const struct listed_sample *sample = &list->samples.items[i];
        if (!sites[sample->site].task.text)
            study_site(&printer, sample->site);
        if (sites[sample->site].is_shown)
            add_sample(&printer, sample);
        if (printer.pending.data.count > (i + 1 < list->samples.count ? FLUSH_BYTES : 0)) {
            fwrite(printer.pending.data.items, 1, printer.pending.data.count, out);
            printer.pending.data.count = 0;
        }
    }
    for (size_t id = 0; id < profile->events.count; id++)
        free(events[id].name);
    bytes_free(&printer.pending);
    arena_free(&printer.arena);
}
