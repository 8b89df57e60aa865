#include "report/profile/listing.h"

#include <inttypes.h>

enum { CONTEXT_LINES = 2, TAB_WIDTH = 8 };

struct listing {
    const struct annotation *annotation;
    struct profile *profile;
    const struct query *query;
    struct listing_style style;
    FILE *out;
};

static void write_safe(const char *text, FILE *out)
{
    AUTO_FREE char *copy = memory_copy_string(text);
    int column = 0;
    for (char *rest = copy, *part; (part = strsep(&rest, "\t"));) {
        AUTO_FREE char *safe = text_escape(part, TEXT_PRINTABLE);
        column += text_width(safe);
        int spaces = rest ? TAB_WIDTH - column % TAB_WIDTH : 0;
        fprintf(out, "%s%*s", safe, spaces, "");
        column += spaces;
    }
}

/* Blank for NULL. */
static void write_figures(const struct listing *listing, const struct annotated *sums)
{
    const struct annotated *whole = &listing->annotation->whole;
    int width = listing->style.shows_period ? 14 : 8;
    for (size_t i = 0; i < listing->query->event_count; i++) {
        struct amount own = sums ? sums->amounts[i] : (struct amount){0};
        if (amount_is_empty(own))
            fprintf(listing->out, "%*s ", width, "");
        else if (listing->style.shows_period || listing->style.shows_samples)
            fprintf(listing->out, "%*" PRIu64 " ", width,
                    listing->style.shows_period ? own.period : own.samples);
        else
            fprintf(listing->out, "%7.2f%% ", percent_of(own.period, whole->amounts[i].period));
    }
    if (whole->taken && sums && sums->taken)
        fprintf(listing->out, "%8" PRIu64 " %8" PRIu64 " ", sums->taken, sums->missed);
    else if (whole->taken)
        fprintf(listing->out, "%18s", "");
}

static void write_problem(const struct error *problem, FILE *out)
{
    char text[sizeof *problem];
    text_format(text, sizeof text, "%s%s%s", problem->cause, problem->fix[0] ? ": " : "",
                problem->fix);
    fputs("# ", out);
    write_safe(text, out);
    fputc('\n', out);
}

static bool has_samples(const struct listing *listing, size_t line)
{
    bool any = false;
    for (size_t i = 0; line < listing->annotation->lines.count && i < listing->query->event_count;
         i++)
        any |= !amount_is_empty(listing->annotation->lines.items[line].amounts[i]);
    return any;
}

static int hottest_first(const void *left, const void *right)
{
    const struct annotated *one = *(const struct annotated *const *)left;
    const struct annotated *other = *(const struct annotated *const *)right;
    return one->amounts->period != other->amounts->period
               ? COMPARE(other->amounts->period, one->amounts->period)
               : COMPARE(one, other);
}

static void write_ranked_lines(const struct listing *listing)
{
    const struct annotation *annotation = listing->annotation;
    ARRAY(const struct annotated *) hot = {0};
    for (size_t line = 0; line < annotation->lines.count; line++)
        if (has_samples(listing, line))
            ARRAY_PUSH(hot, &annotation->lines.items[line]);
    array_sort(hot.items, hot.count, sizeof(const struct annotated *), hottest_first);
    fputc('\n', listing->out);
    ARRAY_EACH(line, hot) {
        write_figures(listing, *line);
        write_safe(text_base_name(annotation->source.path), listing->out);
        fprintf(listing->out, ":%td\n", *line - annotation->lines.items + 1);
    }
    ARRAY_FREE(hot);
}

/* The lines that have samples, and a few around each. */
static void write_source(const struct listing *listing)
{
    const struct annotation *annotation = listing->annotation;
    bool follows = false;
    fputs("# in ", listing->out);
    write_safe(annotation->source.path, listing->out);
    fputs(annotation_source_is_newer(annotation)
              ? ", which is newer than the program, so the lines may have moved\n"
              : "\n",
          listing->out);
    if (listing->style.ranks_lines)
        write_ranked_lines(listing);
    for (size_t line = 0; line < annotation->lines.count; line++) {
        const struct annotated *sums = &annotation->lines.items[line];
        bool is_near = false;
        for (size_t step = 0; step <= 2 * (size_t)CONTEXT_LINES; step++)
            is_near |= has_samples(listing, line + step - CONTEXT_LINES);
        if (is_near) {
            fputs(follows ? "" : "\n", listing->out);
            write_figures(listing, sums);
            fprintf(listing->out, "%6zu  ", line + 1);
            write_safe(annotation->source.lines.items[line], listing->out);
            if (sums->inlined) {
                fputs("  -> ", listing->out);
                write_safe(names_symbol(listing->profile->names, sums->inlined - 1), listing->out);
            }
            fputc('\n', listing->out);
        }
        follows = is_near;
    }
}

static void write_code(const struct listing *listing)
{
    const struct annotation *annotation = listing->annotation;
    const struct pool *strings = &listing->profile->names->strings;
    struct code_rows rows = {0};
    annotation_list_code(annotation, listing->profile, &rows);
    fputc('\n', listing->out);
    ARRAY_EACH(row, rows.list) {
        const struct instruction *instruction =
            &annotation->code.instructions.items[row->instruction];
        if (row->heading && listing->style.hides_source)
            continue;
        write_figures(listing,
                      row->heading ? NULL : &annotation->instructions.items[row->instruction]);
        if (row->heading) {
            write_safe(text_base_name(pool_string(strings, row->line.key.file)), listing->out);
            fprintf(listing->out, ":%u ", row->line.key.number);
        } else {
            fprintf(listing->out, "%6" PRIx64 ":  ", instruction->address);
        }
        write_safe(row->heading ? annotation_heading_text(annotation, row) : instruction->text,
                   listing->out);
        fputc('\n', listing->out);
    }
    ARRAY_FREE(rows.list);
}

void write_listing(const struct annotation *annotation, struct profile *profile,
                   const struct query *query, struct listing_style style, FILE *out)
{
    const struct listing listing = {annotation, profile, query, style, out};
    fputs("# ", out);
    write_safe(names_symbol(profile->names, annotation->function), out);
    fputs(" (", out);
    write_safe(names_object(profile->names, annotation->function), out);
    for (size_t i = 0; i < query->event_count; i++) {
        fprintf(out, "%s %s samples of ",
                i ? "," : "):", text_grouped(annotation->whole.amounts[i].samples).text);
        write_safe(profile->events.items[query->events[i]].name, out);
    }
    fputs(annotation->whole.taken ? "; jumps taken and missed\n" : "\n", out);
    if (!style.hides_source && annotation->lines.count)
        write_source(&listing);
    else if (!style.hides_source)
        write_problem(&annotation->source_problem, out);
    if (annotation->instructions.count)
        write_code(&listing);
    else
        write_problem(&annotation->code_problem, out);
    fputc('\n', out);
}
