#include "report/profile/web_strip.h"

#include <math.h>

#include "query/rates.h"
#include "report/markup.h"

enum { MOST_COLUMNS = 300, LEADING_ROWS = 8, HEIGHT = 100 };

/* Frames come parents first, and the children of one in their order. */
const char page_strip_script[] =
    "<script>for (const part of document.querySelectorAll('section')) {\n"
    " const strip = part.querySelector('.strip');\n"
    " if (!strip) continue;\n"
    " const {count, step} = strip.dataset, graph = part.querySelector('.flame');\n"
    " const rows = [...part.querySelectorAll('tr[data-t]')];\n"
    " const read = node => node.past = node.past || JSON.parse(node.dataset.t);\n"
    " const show = (first, end) => {\n"
    "  const sum = (node, field) => read(node).reduce(\n"
    "   (total, c) => total + (c[0] >= first && c[0] < end ? c[field] : 0), 0);\n"
    "  const all = end - first == count, whole = sum(strip, 1) || 1, frames = graph.frames;\n"
    "  const percent = period => (100 * period / whole).toFixed(2) + '%';\n"
    "  const shade = strip.querySelector('.range');\n"
    "  shade.setAttribute('x', first);\n"
    "  shade.setAttribute('width', all ? 0 : end - first);\n"
    "  part.querySelector('.chosen').textContent = all ? 'Drag across it to choose a time.' :\n"
    "   `From ${+(first * step).toFixed(2)} s to ${+(end * step).toFixed(2)} s: ` +\n"
    "   `${sum(strip, 3).toLocaleString('en')} samples. Double-click for all.`;\n"
    "  for (const f of frames) f.w = sum(f.node, 1);\n"
    "  for (const f of frames.slice(1).reverse()) frames[f.node.dataset.parent].w += f.w;\n"
    "  for (const f of frames) {\n"
    "   const parent = frames[f.node.dataset.parent];\n"
    "   f.next = f.x = parent ? parent.next : 0;\n"
    "   if (parent) parent.next += f.w;\n"
    "   f.node.querySelector('title').textContent =\n"
    "    `${f.node.querySelector('text').textContent}: ${percent(f.w)}`; }\n"
    "  graph.zoom({x: 0, w: frames[0].w || 1});\n"
    "  for (const row of rows) {\n"
    "   row.weight = sum(row, +strip.dataset.rank);\n"
    "   row.hidden = !sum(row, 2);\n"
    "   row.cells[0].textContent = row.querySelector('i').style.width = percent(sum(row, 1));\n"
    "   for (const cell of row.querySelectorAll('.total')) cell.textContent = percent(sum(row, "
    "2));\n"
    "   for (const cell of row.querySelectorAll('.ipc')) cell.style.visibility = all ? '' : "
    "'hidden';\n"
    "   row.querySelector('.samples').textContent = sum(row, 3).toLocaleString('en'); }\n"
    "  for (const row of rows.slice().sort((a, b) => b.weight - a.weight))\n"
    "   row.parentNode.append(row); };\n"
    " const at = event => { const box = strip.getBoundingClientRect();\n"
    "  const column = Math.floor((event.clientX - box.x) / box.width * count);\n"
    "  return Math.max(0, Math.min(count - 1, column)); };\n"
    " let anchor = -1;\n"
    " const drag = event => anchor < 0 ||\n"
    "  show(Math.min(anchor, at(event)), Math.max(anchor, at(event)) + 1);\n"
    " strip.onmousedown = event => { anchor = at(event); drag(event); event.preventDefault(); };\n"
    " strip.ondblclick = () => show(0, +count);\n"
    " addEventListener('mousemove', drag);\n"
    " addEventListener('mouseup', event => { drag(event); anchor = -1; });\n"
    "}</script>\n";

static struct time_axis choose_axis(const struct profile *profile)
{
    struct time_range time = profile_clip(profile, (struct time_range){0});
    uint64_t column_ns = round_length_above(
        MAX(time_range_length_ns(time) / MOST_COLUMNS, timeline_step_ns(&profile->timeline)));
    uint64_t begin_ns = time_range_around(time.begin_ns, column_ns).begin_ns;
    return (struct time_axis){begin_ns, column_ns, (time.end_ns - begin_ns) / column_ns + 1};
}

static void collect_rows(struct page_strip *strip, const struct report *column_report,
                         uint16_t event, const struct result *all, uint32_t column)
{
    CLEANUP(result_free) struct result result;
    report_run(column_report, event, &result);
    struct amount whole = result.whole[0];
    ARRAY_PUSH(strip->whole.columns,
               (struct column_amount){column, whole.period, 0, whole.samples});
    for (size_t i = 0; i < result.rows.count; i++) {
        const struct row *row = result.rows.items[i];
        uint32_t id = TABLE_FIND(all->all, &row->key);
        if (id == NO_ID)
            continue;
        strip->leads[id] |= i < LEADING_ROWS;
        ARRAY_PUSH(strip->rows.items[id].columns,
                   (struct column_amount){column, row->self[0].period, row->total_period,
                                          row->self[0].samples});
    }
}

static uint32_t deepest_node(const struct tree *tree, const uint32_t *frames, size_t length,
                             bool inverted)
{
    uint32_t id = 0;
    for (size_t depth = 0; depth < length; depth++) {
        const struct tree_node *node = &tree->nodes.items[id];
        uint32_t frame = frames[inverted ? depth : length - 1 - depth];
        uint32_t child = node->first_child;
        while (child < node->first_child + node->child_count &&
               tree->nodes.items[child].frame != frame)
            child++;
        if (child == node->first_child + node->child_count)
            break;
        id = child;
    }
    return id;
}

static void collect_nodes(struct page_strip *strip, const struct report *column_report,
                          uint16_t event, const struct tree *tree, uint32_t column)
{
    CLEANUP(traces_free) struct traces traces;
    traces_collect(column_report->profile, &column_report->query.selection, event, &traces);
    ARRAY_EACH(trace, traces.list) {
        struct by_column *node =
            &strip->nodes.items[deepest_node(tree, traces.frames.items + trace->first,
                                             trace->length, column_report->graph.inverted)];
        if (!node->columns.count || ARRAY_LAST(node->columns).column != column)
            ARRAY_PUSH(node->columns, (struct column_amount){.column = column});
        ARRAY_LAST(node->columns).period += trace->amount.period;
    }
}

void page_strip_collect(struct page_strip *strip, const struct report *report, uint16_t event,
                        const struct result *result, const struct tree *tree)
{
    struct profile *profile = report->profile;
    *strip = (struct page_strip){.leads = memory_zeroed(result->all.count, sizeof(bool))};
    ARRAY_EXTEND(strip->rows, result->all.count);
    ARRAY_EXTEND(strip->nodes, tree->nodes.count);
    /* What is held after a time is not the sum of what is held after each of its parts. */
    if (profile->timeline.steps.count < 2 || result->has_heap)
        return;
    CLEANUP(series_free) struct series series = {0};
    series_update(&series, profile,
                  &(struct series_request){.event = event, .selection = report->query.selection});
    strip->axis = choose_axis(profile);
    strip->columns = memory_zeroed(strip->axis.count, sizeof *strip->columns);
    series_plot(&series, profile, strip->axis, strip->columns);

    struct report part = *report;
    part.query.row_limit = 0;
    part.query.percent_limit = 0;
    part.query.in_time_order = false;
    for (uint32_t column = 0; column < strip->axis.count; column++) {
        struct time_range *range = &part.query.selection.range;
        *range = axis_range(strip->axis, column, column + 1);
        range->begin_ns = column ? range->begin_ns : 0; /* a step can begin before the samples */
        if (!timeline_steps_in(&profile->timeline, *range).count)
            continue;
        collect_rows(strip, &part, event, result, column);
        collect_nodes(strip, &part, event, tree, column);
    }
}

void page_strip_free(struct page_strip *strip)
{
    ARRAY_EACH(row, strip->rows)
        ARRAY_FREE(row->columns);
    ARRAY_EACH(node, strip->nodes)
        ARRAY_FREE(node->columns);
    ARRAY_FREE(strip->rows);
    ARRAY_FREE(strip->nodes);
    ARRAY_FREE(strip->whole.columns);
    free(strip->columns);
    free(strip->leads);
}

void page_strip_write_amounts(const struct by_column *amounts, FILE *out)
{
    fputs(" data-t='[", out);
    ARRAY_EACH(each, amounts->columns) {
        fprintf(out, "%s[%u,%ju", each == amounts->columns.items ? "" : ",", each->column,
                (uintmax_t)each->period);
        if (each->total_period || each->samples)
            fprintf(out, ",%ju,%ju", (uintmax_t)each->total_period, (uintmax_t)each->samples);
        fputc(']', out);
    }
    fputs("]'", out);
}

void page_strip_write(const struct page_strip *strip, const struct report *report, uint16_t event,
                      FILE *out)
{
    struct rate_unit unit = rate_unit_of(&report->profile->events.items[event], 0);
    struct time_axis axis = strip->axis;
    double top = 0;
    if (!axis.count)
        return;
    for (size_t i = 0; i < axis.count; i++)
        top = fmax(top, strip->columns[i].rate.whole);
    top = rate_ceiling(unit, top);
    markup_element(out, "small", "%s", rate_ceiling_text(unit, top).text);
    fprintf(out,
            "<svg class='strip' viewBox='0 0 %zu %d' preserveAspectRatio='none' data-count='%zu' "
            "data-step='%g' data-rank='%d'",
            axis.count, HEIGHT, axis.count, seconds_from_ns(axis.column_ns),
            report->query.children == CHILDREN_RANKED ? 2 : 1);
    page_strip_write_amounts(&strip->whole, out);
    fputs(">\n", out);
    for (size_t i = 0; i < axis.count; i++) {
        const struct series_column *column = &strip->columns[i];
        double height = fmin(column->rate.whole / top, 1) * HEIGHT;
        fprintf(out,
                "<rect x='%zu' y='%.1f' width='1' height='%.1f'%s><title>%s%s</title></rect>\n", i,
                HEIGHT - height, height, column->has_losses ? " class='lost'" : "",
                rate_text(unit, column->rate.whole).text,
                column->has_losses ? ", and samples were lost" : "");
    }
    fprintf(
        out,
        "<rect class='range' width='0' height='%d'/></svg>\n<p class='axis faint'><span>0 s"
        "</span><span class='chosen'>Drag across it to choose a time.</span><span>%s</span></p>\n",
        HEIGHT, text_duration(axis.count * axis.column_ns).text);
}
