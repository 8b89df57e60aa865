/* A comparison for a browser: a flame graph that is coloured by the change, and a page. */
#include "base/text.h"
#include "report/comparison/comparison.h"
#include "report/flame.h"
#include "report/markup.h"

enum { MOST_PAGE_ROWS = 200, RED = 5, BLUE = 215 };

/* Both sides count, so that what is gone has room as what is new has. */
static uint64_t width_of(const struct change_node *node)
{
    return node->totals[BEFORE].period + node->totals[AFTER].period;
}

/* By more than twice what chance gives with so many samples. */
static bool has_changed(const struct amount totals[2])
{
    double change = (double)totals[AFTER].period - (double)totals[BEFORE].period;
    double variance = 0;
    for (int side = BEFORE; side <= AFTER; side++)
        variance += (double)totals[side].period * (double)totals[side].period /
                    (double)MAX(totals[side].samples, 1);
    return change * change > 4 * variance;
}

static void describe_change(const struct change *total, double before, double after, char *text,
                            size_t size)
{
    text_format(text, size, "%s before, %s after, ", change_text(total, before, "").text,
                change_text(total, after, "").text);
    if (before > 0 && after > 0)
        text_append(text, size, "%+.1f%%", 100 * (after - before) / before);
    else
        text_append(text, size, after > 0 ? "new" : "gone");
}

static void write_frame(const struct flame *flame, const struct change *total,
                        const struct change_node *node, uint64_t left)
{
    double before = (double)node->totals[BEFORE].period;
    double after = (double)node->totals[AFTER].period;
    char figures[256];
    struct flame_frame frame = {node->depth ? pool_string(&total->tree.names, node->key.name)
                                            : "all",
                                figures,
                                node->depth,
                                left,
                                width_of(node),
                                .lightness = 88};
    describe_change(total, before, after, figures, sizeof figures);
    if (has_changed(node->totals)) {
        frame.hue = after > before ? RED : BLUE;
        frame.saturation = 90;
        frame.lightness = (unsigned)(90 - 28 * fabs(after - before) / fmax(before, after));
    } else {
        text_append(figures, sizeof figures, ", which may be chance");
    }
    flame_begin_frame(flame, &frame);
    flame_end_frame(flame, &frame);
}

struct drawn {
    const struct change_node *node;
    const char *name;
};

static int by_depth_and_name(const void *left, const void *right)
{
    const struct drawn *one = left;
    const struct drawn *other = right;
    int order = COMPARE(one->node->depth, other->node->depth);
    return order ? order : strcmp(one->name, other->name);
}

static void write_graph(const struct change *total, bool is_in_page, FILE *out)
{
    const struct change_tree *tree = &total->tree;
    struct flame flame = {out, tree->nodes.count ? width_of(tree->nodes.items) : 0,
                          .is_in_page = is_in_page};
    AUTO_FREE uint64_t *next_left = memory_zeroed(tree->nodes.count, sizeof *next_left);
    ARRAY(struct drawn) all = {0};
    char caption[EVENT_NAME_SIZE + 128];
    ARRAY_EACH(node, tree->nodes) {
        if (flame.width && (double)width_of(node) >= FLAME_LEAST_SHARE * (double)flame.width) {
            ARRAY_PUSH(
                all,
                (struct drawn){node, node->depth ? pool_string(&tree->names, node->key.name) : ""});
            flame.rows = MAX(flame.rows, node->depth + 1);
        }
    }
    ARRAY_SORT(all, by_depth_and_name);
    text_format(caption, sizeof caption, "%s: %s", total->event,
                flame.width ? "red has grown, blue has shrunk; a width is of both runs together"
                            : "no samples");
    flame_begin(&flame, caption);
    ARRAY_EACH(each, all) {
        const struct change_node *node = each->node;
        uint64_t left = node->depth ? next_left[node->key.parent] : 0;
        if (node->depth)
            next_left[node->key.parent] += width_of(node);
        next_left[node - tree->nodes.items] = left;
        write_frame(&flame, total, node, left);
    }
    flame_end(&flame);
    ARRAY_FREE(all);
}

static bool is_on_both_sides(const struct change *change)
{
    return !isnan(change->values[BEFORE]) && !isnan(change->values[AFTER]);
}

void write_comparison_svg(const struct comparison *comparison, FILE *out)
{
    ARRAY_EACH(change, comparison->changes) {
        if (change->is_total && is_on_both_sides(change)) {
            write_graph(change, false, out);
            return;
        }
    }
}

static void write_row(const struct comparison *comparison, const struct change *change,
                      double largest, FILE *out)
{
    const double *values = change->values;
    double difference = change_difference(values);
    fputs("\n<tr>", out);
    for (int side = BEFORE; side <= AFTER; side++)
        markup_element(out, "td class='n'", "%s",
                       isnan(values[side]) ? "-" : change_text(change, values[side], "").text);
    markup_element(out, "td class='n'", "%s", change_text(change, difference, "+").text);
    if (is_on_both_sides(change) && values[BEFORE] > 0)
        fprintf(out, "<td class='n'>%+.1f%%", 100 * difference / values[BEFORE]);
    else
        fprintf(out, "<td class='n'>%s", is_on_both_sides(change) ? "-" : change_status(change));
    if (change->is_total) {
        markup_element(out, "td class='name'", "%s", change->event);
        return;
    }
    fprintf(out,
            "<td><div class='bar short'><i style='width:%.1f%%;background:hsl(%d,90%%,62%%)'></i>"
            "</div>",
            100 * fabs(difference) / fmax(largest, 1), difference > 0 ? RED : BLUE);
    for (size_t i = 0; i < comparison->grouping.count; i++)
        markup_element(out, "td class='name'", "%s%s", change->labels[i],
                       i + 1 == comparison->grouping.count ? change_remark(change) : "");
}

/* Returns the next event's total. */
static const struct change *write_event(const struct comparison *comparison,
                                        const struct change *total, FILE *out)
{
    const struct change *end = total + 1;
    char figures[256];
    while (end < comparison->changes.items + comparison->changes.count && !end->is_total)
        end++;
    describe_change(total, fmax(total->values[BEFORE], 0), fmax(total->values[AFTER], 0), figures,
                    sizeof figures);
    markup_element(out, "h2", "%s", total->event);
    markup_element(out, "p class='verdict'", "%s", figures);
    write_graph(total, true, out);
    page_table_begin((const char *[]){">own before", ">own after", ">change", ">%", "", NULL}, out);
    for (size_t i = 0; i < comparison->grouping.count; i++)
        page_table_title(sort_keys[comparison->grouping.keys[i]].title, false, out);
    size_t count = (size_t)(end - total - 1);
    size_t shown = comparison->has_row_limit ? count : MIN(count, MOST_PAGE_ROWS);
    for (size_t i = 1; i <= shown; i++)
        write_row(comparison, &total[i], fabs(change_difference(total[1].values)), out);
    page_table_end(out);
    if (shown < count)
        markup_element(out, "p class='faint'",
                       "The %zu largest changes of %zu; -E sets another limit.", shown, count);
    return end;
}

void write_comparison_html(const struct comparison *comparison, FILE *out)
{
    const struct change *next = comparison->changes.items;
    page_begin("before and after", out);
    fputs("<h1>Before and after</h1><dl>", out);
    page_fact(out, "before", "%s", comparison->sides[BEFORE]);
    page_fact(out, "after", "%s", comparison->sides[AFTER]);
    fputs("</dl>\n", out);
    page_notes(&comparison->notes, out);
    if (!comparison->grouping.count) {
        page_table_begin((const char *[]){">before", ">after", ">change", ">%", "event", NULL},
                         out);
        ARRAY_EACH(change, comparison->changes)
            write_row(comparison, change, 0, out);
        page_table_end(out);
        return;
    }
    while (next < comparison->changes.items + comparison->changes.count)
        next = write_event(comparison, next, out);
    fputs(flame_script, out);
}
