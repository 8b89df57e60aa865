/* Reports for a browser that need no other file: a flame graph, and a page with every event. */
#include "base/text.h"
#include "query/heap/holders.h"
#include "query/rates.h"
#include "report/flame.h"
#include "report/markup.h"
#include "report/profile/web_strip.h"

enum { MOST_PAGE_ROWS = 200 };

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
               &(struct tree_request){report->graph.inverted, FLAME_LEAST_SHARE, report->graph.path,
                                      report->graph.path_length},
               &graph->tree);
}

static void graph_free(struct graph *graph)
{
    tree_free(&graph->tree);
}

static void write_frame(const struct graph *graph, const struct flame *flame, size_t id)
{
    struct profile *profile = graph->report->profile;
    const struct tree_node *node = &graph->tree.nodes.items[id];
    const struct tree_node *focus = &graph->tree.nodes.items[graph->tree.focus];
    bool is_root = node->frame == NO_ID;
    const char *name = is_root ? "all" : trace_frame_name(profile, node->frame);
    const struct function *function = is_root ? NULL : trace_frame_function(profile, node->frame);
    const struct module *module = function ? function->module : NULL;
    /* The frames on the way to a zoomed one are as wide as it is. */
    const struct tree_node *extent = node->depth < focus->depth ? focus : node;
    char figures[128];
    text_format(figures, sizeof figures, "%.2f%%, self %.2f%%, %s",
                percent_of(node->total.period, graph->whole),
                percent_of(node->self_period, graph->whole),
                period_text(&profile->events.items[graph->event], node->total.period).text);
    struct flame_frame frame = {name,
                                figures,
                                node->depth,
                                extent->left_period - focus->left_period,
                                extent->total.period,
                                .saturation = module ? 85 : 0,
                                .lightness = 72};
    frame.hue =
        (module && module_is_kernel(module) ? 190 : 15) + hash_bytes(name, strlen(name), 0) % 35;
    flame_begin_frame(flame, &frame);
    if (graph->strip) {
        fprintf(flame->out, " data-parent='%d'", is_root ? -1 : (int)node->parent);
        page_strip_write_amounts(&graph->strip->nodes.items[id], flame->out);
    }
    flame_end_frame(flame, &frame);
}

static void write_graph(const struct graph *graph, bool is_in_page, FILE *out)
{
    const struct report *report = graph->report;
    const struct tree *tree = &graph->tree;
    uint64_t whole = tree->nodes.items[0].total.period;
    struct flame flame = {out, tree->nodes.items[tree->focus].total.period,
                          ARRAY_LAST(tree->nodes).depth + 1, is_in_page};
    char caption[512];
    text_format(caption, sizeof caption, "%s of %s: %s",
                report->profile->events.items[graph->event].name, report->session->target.label,
                whole ? "click a frame to zoom to it" : "no samples");
    flame_begin(&flame, caption);
    for (size_t i = 0; whole && i < tree->nodes.count; i++)
        write_frame(graph, &flame, i);
    flame_end(&flame);
}

void write_svg_report(const struct report *report, FILE *out)
{
    uint16_t ids[MAX_EVENTS];
    if (!report_event_ids(report, ids))
        return;
    CLEANUP(graph_free) struct graph graph;
    graph_build(&graph, report, ids[0]);
    write_graph(&graph, false, out);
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
    if (result->has_heap)
        fprintf(
            out, "<td class='n'>%s<td class='n'>%s<td class='n'>%s",
            heap_held_text(row->known_ways, row->self[0], row->values.of[VALUE_EARLIER_BYTES]).text,
            heap_rate_text(&row->values, report_seconds(report)).text,
            known_by_phrase(row->known_ways) ? known_by_phrase(row->known_ways) : "");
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
    for (size_t i = 0; result->has_heap && i < 3; i++)
        page_table_title((const char *[]){"held", "allocated", ""}[i], true, out);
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
    write_graph(&graph, true, out);
    write_table(report, &result, &strip, out);
    fputs("</section>\n", out);
}

static void write_origin(const struct origin *origin, FILE *out)
{
    char date[64];
    struct tm parts;
    fputs("<dl>", out);
    if (origin->command[0])
        page_fact(out, "command", "%s", origin->command);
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
    for (size_t i = 0; i < report->findings.count; i++)
        markup_element(out, "p class='verdict'", "Finding: %s. See %s",
                       report->findings.list[i].text,
                       finding_types[report->findings.list[i].kind].options);
    page_notes(report->notes, out);
    for (size_t i = 0; i < count; i++)
        write_event(report, ids[i], out);
    fputs(flame_script, out);
    fputs(page_strip_script, out);
}
