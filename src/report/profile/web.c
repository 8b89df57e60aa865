/* Reports for a browser that need no other file: a flame graph, and a page with every event. */
#include "base/text.h"
#include "query/rates.h"
#include "report/markup.h"
#include "report/profile/web_strip.h"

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
    " Object.assign(graph, {frames, zoom});\n"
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

struct graph {
    const struct report *report;
    uint16_t event;
    uint64_t whole;
    struct tree tree;
    const struct page_strip *strip; /* or NULL */
};

static void graph_build(struct graph *graph, const struct report *report, uint16_t event)
{
    CLEANUP(traces_free) struct traces traces;
    traces_collect(report->profile, &report->query.selection, event, &traces);
    *graph = (struct graph){.report = report, .event = event, .whole = traces.whole.period};
    tree_build(report->profile, &traces,
               &(struct tree_request){report->graph.inverted, LEAST_SHARE, report->graph.path,
                                      report->graph.path_length},
               &graph->tree);
}

static void graph_free(struct graph *graph)
{
    tree_free(&graph->tree);
}

static void write_frame(const struct graph *graph, size_t id, FILE *out)
{
    struct profile *profile = graph->report->profile;
    const struct tree_node *node = &graph->tree.nodes.items[id];
    const struct tree_node *focus = &graph->tree.nodes.items[graph->tree.focus];
    uint64_t whole = graph->whole;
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
            "data-w='%ju'",
            percent_of(left_period, focus->total.period), TOP_PIXELS + node->depth * ROW_PIXELS,
            percent_of(extent->total.period, focus->total.period), ROW_PIXELS,
            (uintmax_t)left_period, (uintmax_t)extent->total.period);
    if (graph->strip) {
        fprintf(out, " data-parent='%d'", is_root ? -1 : (int)node->parent);
        page_strip_write_amounts(&graph->strip->nodes.items[id], out);
    }
    fputs("><title>", out);
    markup_text(name, out);
    fprintf(out,
            ": %.2f%%, self %.2f%%, %s</title><rect width='100%%' height='100%%' "
            "stroke='white' fill='hsl(%u,%d%%,72%%)'/><text x='4' y='13'>",
            percent, percent_of(node->self_period, whole),
            period_text(&profile->events.items[graph->event], node->total.period).text, hue,
            module ? 85 : 0);
    markup_text(name, out);
    fputs("</text></svg>\n", out);
}

/* Leaves the svg element open. */
static void write_graph(const struct graph *graph, FILE *out)
{
    const struct report *report = graph->report;
    uint64_t whole = graph->tree.nodes.items[0].total.period;
    fprintf(out,
            "<svg xmlns='http://www.w3.org/2000/svg' class='flame' width='100%%' height='%u' "
            "font-family='monospace' font-size='12'><style>.frame,.search{cursor:pointer}"
            ".found rect{fill:#e6f}</style>\n<text x='4' y='18'>",
            TOP_PIXELS + (ARRAY_LAST(graph->tree.nodes).depth + 1) * ROW_PIXELS);
    markup_text(report->profile->events.items[graph->event].name, out);
    fputs(" of ", out);
    markup_text(report->session->target.label, out);
    fprintf(out,
            ": %s</text><text class='search' x='99%%' y='18' text-anchor='end'>Search</text>\n",
            whole ? "click a frame to zoom to it" : "no samples");
    for (size_t i = 0; whole && i < graph->tree.nodes.count; i++)
        write_frame(graph, i, out);
}

void write_svg_report(const struct report *report, FILE *out)
{
    uint16_t ids[MAX_EVENTS];
    if (!report_event_ids(report, ids))
        return;
    CLEANUP(graph_free) struct graph graph;
    graph_build(&graph, report, ids[0]);
    write_graph(&graph, out);
    fprintf(out, "%s</svg>\n", script);
}

static void write_row(const struct report *report, const struct result *result,
                      const struct row *row, const struct page_strip *strip, FILE *out)
{
    const struct grouping *grouping = &report->query.grouping;
    double percent = percent_of(row->self[0].period, result->whole[0].period);
    double ipc;
    fputs("\n<tr", out);
    if (strip->axis.count)
        page_strip_write_amounts(&strip->rows.items[row - result->all.items], out);
    fprintf(out,
            "><td class='n'>%.2f%%<td><div class='bar short'><i style='width:%.1f%%'></i></div>",
            percent, percent);
    if (report->query.children != CHILDREN_OFF)
        fprintf(out, "<td class='n total'>%.2f%%",
                percent_of(row->total_period, result->whole[0].period));
    fprintf(out, "<td class='n samples'>%s", text_grouped(row->self[0].samples).text);
    if (result_ipc(result, row, &ipc))
        fprintf(out, "<td class='n ipc'>%.2f", ipc);
    else if (result->cycles >= 0)
        fputs("<td class='n'>-", out);
    for (size_t i = 0; i < grouping->count; i++) {
        AUTO_FREE char *label =
            caption_text(sample_caption(report->profile, row->sample, grouping->keys[i]));
        bool inlined = grouping->keys[i] == SORT_SYMBOL && row_is_inlined(report, row);
        markup_element(out, "td class='name'", "%s%s", label, inlined ? " (inlined)" : "");
    }
}

static void write_table(const struct report *report, const struct result *result,
                        const struct page_strip *strip, FILE *out)
{
    const struct grouping *grouping = &report->query.grouping;
    size_t shown = 0;
    page_table_begin((const char *[]){">self", "", NULL}, out);
    if (report->query.children != CHILDREN_OFF)
        page_table_title("total", true, out);
    page_table_title("samples", true, out);
    if (result->cycles >= 0)
        page_table_title("IPC", true, out);
    for (size_t i = 0; i < grouping->count; i++)
        page_table_title(sort_keys[grouping->keys[i]].title, false, out);
    ARRAY_EACH(row, result->rows) {
        if (report->query.row_limit || shown < MOST_PAGE_ROWS ||
            strip->leads[*row - result->all.items]) {
            write_row(report, result, *row, strip, out);
            shown++;
        }
    }
    page_table_end(out);
    if (shown < result->rows.count)
        markup_element(out, "p class='faint'",
                       "The heaviest %zu rows of %zu; -E sets another limit.", shown,
                       result->rows.count);
}

static void write_event(const struct report *report, uint16_t id, FILE *out)
{
    const struct profile_event *event = &report->profile->events.items[id];
    CLEANUP(result_free) struct result result;
    report_run(report, id, &result);
    markup_element(out, "h2", "%s", event->name);
    markup_element(out, "p class='faint'", "%s", report_event_summary(event, &result).text);
    if (amount_is_empty(result.whole[0]))
        return;
    CLEANUP(graph_free) struct graph graph;
    CLEANUP(page_strip_free) struct page_strip strip;
    graph_build(&graph, report, id);
    page_strip_collect(&strip, report, id, &result, &graph.tree);
    graph.strip = strip.axis.count ? &strip : NULL;
    fputs("<section>", out);
    if (graph.tree.nodes.items[0].total.period)
        page_strip_write(&strip, report, id, out);
    write_graph(&graph, out);
    fputs("</svg>\n", out);
    write_table(report, &result, &strip, out);
    fputs("</section>\n", out);
}

static void write_origin(const struct origin *origin, FILE *out)
{
    char date[64];
    struct tm parts;
    fputs("<dl>", out);
    if (origin->host[0])
        page_fact(out, "host", "%s", origin->host);
    if (origin->kernel[0])
        page_fact(out, "kernel", "%s", origin->kernel);
    if (origin->date && localtime_r(&origin->date, &parts) &&
        strftime(date, sizeof date, "%F %T %Z", &parts))
        page_fact(out, "date", "%s", date);
    fputs("</dl>\n", out);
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
    write_origin(&session->origin, out);
    page_notes(report->notes, out);
    for (size_t i = 0; i < count; i++)
        write_event(report, ids[i], out);
    fputs(script, out);
    fputs(page_strip_script, out);
}
