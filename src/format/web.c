/* Reports for a browser that need no other file: a flame graph, and a page with every event. */
#include "base/text.h"
#include "format/report.h"
#include "profile/tree.h"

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

static void write_escaped(const char *text, FILE *out)
{
    AUTO_FREE char *safe = text_escape(text, TEXT_PRINTABLE);
    for (const char *at = safe; *at; at++) {
        if (text_starts_with(at, "\xef\xbf\xbe") || text_starts_with(at, "\xef\xbf\xbf")) {
            fputs("&#xfffd;", out); /* XML forbids those two */
            at += 2;
        } else if (strchr("<>&\"'", *at)) {
            fprintf(out, "&#%d;", *at);
        } else {
            fputc(*at, out);
        }
    }
}

static void write_frame(struct profile *profile, const struct tree_node *node, uint64_t whole,
                        FILE *out)
{
    bool is_root = node->frame == NO_ID;
    const char *name = is_root ? "all" : trace_frame_name(profile, node->frame);
    const struct function *function = is_root ? NULL : trace_frame_function(profile, node->frame);
    const struct module *module = function ? function->module : NULL;
    unsigned hue =
        (module && module_is_kernel(module) ? 190 : 15) + hash_bytes(name, strlen(name), 0) % 35;
    double percent = percent_of(node->total.period, whole);
    fprintf(out,
            "<svg class='frame' x='%.4f%%' y='%u' width='%.4f%%' height='%d' data-x='%ju' "
            "data-w='%ju'><title>",
            percent_of(node->left_period, whole), TOP_PIXELS + node->depth * ROW_PIXELS, percent,
            ROW_PIXELS, (uintmax_t)node->left_period, (uintmax_t)node->total.period);
    write_escaped(name, out);
    fprintf(out,
            ": %.2f%%, self %.2f%%, period %s</title><rect width='100%%' height='100%%' "
            "stroke='white' fill='hsl(%u,%d%%,72%%)'/><text x='4' y='13'>",
            percent, percent_of(node->self_period, whole), text_grouped(node->total.period).text,
            hue, module ? 85 : 0);
    write_escaped(name, out);
    fputs("</text></svg>\n", out);
}

/* Leaves the svg element open. */
static void write_graph(const struct report *report, uint16_t event, FILE *out)
{
    struct profile *profile = &report->session->profile;
    CLEANUP(traces_free) struct traces traces;
    CLEANUP(tree_free) struct tree tree;
    traces_collect(profile, &report->query.selection, event, &traces);
    tree_build(profile, &traces, &(struct tree_request){.least_share = LEAST_SHARE}, &tree);
    uint64_t whole = tree.nodes.items[0].total.period;
    fprintf(out,
            "<svg xmlns='http://www.w3.org/2000/svg' class='flame' width='100%%' height='%u' "
            "font-family='monospace' font-size='12'><style>.frame,.search{cursor:pointer}"
            ".found rect{fill:#e6f}</style>\n<text x='4' y='18'>",
            TOP_PIXELS + (ARRAY_LAST(tree.nodes).depth + 1) * ROW_PIXELS);
    write_escaped(profile->events.items[event].name, out);
    fputs(" of ", out);
    write_escaped(report->session->target.label, out);
    fprintf(out,
            ": %s</text><text class='search' x='99%%' y='18' text-anchor='end'>Search</text>\n",
            whole ? "click a frame to zoom to it" : "no samples");
    for (size_t i = 0; whole && i < tree.nodes.count; i++)
        write_frame(profile, &tree.nodes.items[i], whole, out);
}

void write_svg_report(const struct report *report, FILE *out)
{
    uint16_t ids[MAX_EVENTS];
    if (!report_event_ids(report, ids))
        return;
    write_graph(report, ids[0], out);
    fprintf(out, "%s</svg>\n", script);
}

static void write_table(const struct report *report, uint16_t event, FILE *out)
{
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    struct report limited = *report;
    limited.query.row_limit = report->query.row_limit ? report->query.row_limit : MOST_PAGE_ROWS;
    limited.only_event = event;
    FILE *memory = open_memstream(&text, &size);
    if (!memory)
        memory_exhausted();
    write_text_report(&limited, memory);
    if (fclose(memory) != 0)
        memory_exhausted();
    fputs("<pre style='max-height:24em;overflow:auto'>", out);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        write_escaped(line, out);
        fputc('\n', out);
    }
    fputs("</pre>\n", out);
}

void write_html_report(const struct report *report, FILE *out)
{
    uint16_t ids[MAX_EVENTS];
    struct report whole = *report;
    whole.only_event = -1;
    size_t count = report_event_ids(&whole, ids);
    fputs("<!DOCTYPE html>\n<meta charset='utf-8'><title>pmutop: ", out);
    write_escaped(report->session->target.label, out);
    fputs("</title><body style='font-family:sans-serif;margin:2em'>\n", out);
    for (size_t i = 0; i < count; i++) {
        fputs("<h2>", out);
        write_escaped(report->session->profile.events.items[ids[i]].name, out);
        fputs("</h2>\n", out);
        write_graph(report, ids[i], out);
        fputs("</svg>\n", out);
        write_table(report, ids[i], out);
    }
    fputs(script, out);
}
