/* Reports for a browser that need no other file: a flame graph, and a page with every event. */
#include "base/text.h"
#include "query/tree.h"
#include "report/markup.h"
#include "report/report.h"

enum { ROW_PIXELS = 18, TOP_PIXELS = 30, MOST_PAGE_ROWS = 200 };
#define LEAST_SHARE 0.0001

/* A frame is a nested svg, which clips its label, so the graph reads without the script too. It has
 * no character that XML and HTML read differently. */
static const char script[] =
    "<script>for (const graph of document.querySelectorAll('.flame')) {\n"
    " const frames = Array.from(graph.querySelectorAll('.frame'), function (node) {\n"
    "  return {node, x: +node.dataset.x, w: +node.dataset.w,\n"
    "   name: node.querySelector('text').textContent.toLowerCase()}; });\n"
    " const button = graph.querySelector('.search');\n"
    " const zoom = function (to) { for (const f of frames) {\n"
    "  const left = Math.max(f.x, to.x);\n"
    "  const width = Math.max(0, Math.min(f.x + f.w, to.x + to.w) - left);\n"
    "  f.node.setAttribute('x', 100 * (left - to.x) / to.w + '%');\n"
    "  f.node.setAttribute('width', 100 * width / to.w + '%'); } };\n"
    " for (const f of frames) f.node.onclick = function () { zoom(f); };\n"
    " button.onclick = function () {\n"
    "  const text = (prompt('Search for') || '').toLowerCase();\n"
    "  let end = 0, sum = 0;\n"
    "  for (const f of frames.slice().sort(function (a, b) { return a.x - b.x; })) {\n"
    "   if (!f.node.classList.toggle('found', text ? f.name.includes(text) : false)) continue;\n"
    "   sum += Math.max(0, f.x + f.w - Math.max(end, f.x));\n"
    "   end = Math.max(end, f.x + f.w); }\n"
    "  button.textContent = text ? (100 * sum / frames[0].w).toFixed(1) + '% found' : 'Search'; "
    "};\n"
    "}</script>\n";

static void write_frame(struct profile *profile, const struct tree_node *node,
                        const struct tree_node *focus, uint64_t whole, FILE *out)
{
    bool is_root = node->frame == NO_ID;
    const char *name = is_root ? "all" : trace_frame_name(profile, node->frame);
    const struct function *function = is_root ? NULL : trace_frame_function(profile, node->frame);
    const struct module *module = function ? function->module : NULL;
    unsigned hue =
        (module && module_is_kernel(module) ? 190 : 15) + hash_bytes(name, strlen(name), 0) % 35;
    double percent = percent_of(node->total.period, whole);
    /* The frames on the way to a zoomed one are as wide as it is. */
    const struct tree_node *extent = node->depth < focus->depth ? focus : node;
    uint64_t left_period = extent->left_period - focus->left_period;
    fprintf(out,
            "<svg class='frame' x='%.4f%%' y='%u' width='%.4f%%' height='%d' data-x='%ju' "
            "data-w='%ju'><title>",
            percent_of(left_period, focus->total.period), TOP_PIXELS + node->depth * ROW_PIXELS,
            percent_of(extent->total.period, focus->total.period), ROW_PIXELS,
            (uintmax_t)left_period, (uintmax_t)extent->total.period);
    markup_text(name, out);
    fprintf(out,
            ": %.2f%%, self %.2f%%, period %s</title><rect width='100%%' height='100%%' "
            "stroke='white' fill='hsl(%u,%d%%,72%%)'/><text x='4' y='13'>",
            percent, percent_of(node->self_period, whole), text_grouped(node->total.period).text,
            hue, module ? 85 : 0);
    markup_text(name, out);
    fputs("</text></svg>\n", out);
}

/* Leaves the svg element open. */
static void write_graph(const struct report *report, uint16_t event, FILE *out)
{
    struct profile *profile = report->profile;
    CLEANUP(traces_free) struct traces traces;
    CLEANUP(tree_free) struct tree tree;
    traces_collect(profile, &report->query.selection, event, &traces);
    tree_build(profile, &traces,
               &(struct tree_request){report->graph.inverted, LEAST_SHARE, report->graph.path,
                                      report->graph.path_length},
               &tree);
    uint64_t whole = tree.nodes.items[0].total.period;
    fprintf(out,
            "<svg xmlns='http://www.w3.org/2000/svg' class='flame' width='100%%' height='%u' "
            "font-family='monospace' font-size='12'><style>.frame,.search{cursor:pointer}"
            ".found rect{fill:#e6f}</style>\n<text x='4' y='18'>",
            TOP_PIXELS + (ARRAY_LAST(tree.nodes).depth + 1) * ROW_PIXELS);
    markup_text(profile->events.items[event].name, out);
    fputs(" of ", out);
    markup_text(report->session->target.label, out);
    fprintf(out,
            ": %s</text><text class='search' x='99%%' y='18' text-anchor='end'>Search</text>\n",
            whole ? "click a frame to zoom to it" : "no samples");
    for (size_t i = 0; whole && i < tree.nodes.count; i++)
        write_frame(profile, &tree.nodes.items[i], &tree.nodes.items[tree.focus],
                    traces.whole.period, out);
}

void write_svg_report(const struct report *report, FILE *out)
{
    uint16_t ids[MAX_EVENTS];
    if (!report_event_ids(report, ids))
        return;
    write_graph(report, ids[0], out);
    fprintf(out, "%s</svg>\n", script);
}

static void write_row(const struct report *report, const struct result *result,
                      const struct row *row, FILE *out)
{
    const struct grouping *grouping = &report->query.grouping;
    double percent = percent_of(row->self[0].period, result->whole[0].period);
    double ipc;
    fprintf(
        out,
        "\n<tr><td class='n'>%.2f%%<td><div class='bar short'><i style='width:%.1f%%'></i></div>",
        percent, percent);
    if (report->query.children != CHILDREN_OFF)
        fprintf(out, "<td class='n'>%.2f%%",
                percent_of(row->total_period, result->whole[0].period));
    fprintf(out, "<td class='n'>%s", text_grouped(row->self[0].samples).text);
    if (result_ipc(result, row, &ipc))
        fprintf(out, "<td class='n'>%.2f", ipc);
    else if (result->cycles >= 0)
        fputs("<td class='n'>-", out);
    for (size_t i = 0; i < grouping->count; i++) {
        AUTO_FREE char *label =
            label_text(sample_label(report->profile, row->sample, grouping->keys[i]));
        bool inlined = grouping->keys[i] == SORT_SYMBOL && row_is_inlined(report, row);
        markup_element(out, "td class='name'", "%s%s", label, inlined ? " (inlined)" : "");
    }
}

static void write_table(const struct report *report, const struct result *result, FILE *out)
{
    const struct grouping *grouping = &report->query.grouping;
    size_t shown =
        report->query.row_limit ? result->rows.count : MIN(result->rows.count, MOST_PAGE_ROWS);
    page_table_begin((const char *[]){">self", "", NULL}, out);
    if (report->query.children != CHILDREN_OFF)
        page_table_title("total", true, out);
    page_table_title("samples", true, out);
    if (result->cycles >= 0)
        page_table_title("IPC", true, out);
    for (size_t i = 0; i < grouping->count; i++)
        page_table_title(sort_keys[grouping->keys[i]].title, false, out);
    for (size_t i = 0; i < shown; i++)
        write_row(report, result, result->rows.items[i], out);
    page_table_end(out);
    if (shown < result->rows.count)
        markup_element(out, "p class='faint'", "The first %zu rows of %zu; -E sets another limit.",
                       shown, result->rows.count);
}

static void write_event(const struct report *report, uint16_t id, FILE *out)
{
    const struct profile_event *event = &report->profile->events.items[id];
    CLEANUP(result_free) struct result result;
    report_run(report, id, &result);
    markup_element(out, "h2", "%s", event->name);
    markup_element(out, "p class='faint'", "%s", report_event_summary(event, &result).text);
    if (!result.whole[0].samples)
        return;
    write_graph(report, id, out);
    fputs("</svg>\n", out);
    write_table(report, &result, out);
}

void write_html_report(const struct report *report, FILE *out)
{
    const struct session *session = report->session;
    uint16_t ids[MAX_EVENTS];
    struct report whole = *report;
    whole.only_event = -1;
    size_t count = report_event_ids(&whole, ids);
    page_begin(session->target.label, out);
    markup_element(out, "h1", "Profile of %s, %.2f s", session->target.label,
                   report_seconds(report));
    page_notes(report->notes, out);
    for (size_t i = 0; i < count; i++)
        write_event(report, ids[i], out);
    fputs(script, out);
}
