#include "report/flame.h"

#include "query/query.h"
#include "report/markup.h"

enum { ROW_PIXELS = 18, TOP_PIXELS = 30 };

/* A frame is a nested svg, which clips its label, so the graph reads without the script too. It has
 * no character that XML and HTML read differently. In a page, a graph's box ends below its wide
 * frames, and scrolls to the tips of thin towers. */
const char flame_script[] =
    "<script>for (const graph of document.querySelectorAll('.flame')) {\n"
    " const frames = Array.from(graph.querySelectorAll('.frame'), function (node) {\n"
    "  return {node, x: +node.dataset.x, w: +node.dataset.w,\n"
    "   name: node.querySelector('text').textContent.toLowerCase()}; });\n"
    " const button = graph.querySelector('.search');\n"
    " const box = graph.closest('.graph');\n"
    " const zoom = function (to) { let bottom = 0; for (const f of frames) {\n"
    "  const left = Math.max(f.x, to.x);\n"
    "  const width = Math.max(0, Math.min(f.x + f.w, to.x + to.w) - left);\n"
    "  f.node.setAttribute('x', 100 * (left - to.x) / to.w + '%');\n"
    "  f.node.setAttribute('width', 100 * width / to.w + '%');\n"
    "  if (Math.floor(10 * width / to.w)) bottom = Math.max(bottom, f.node.y.baseVal.value); }\n"
    "  if (box) box.style.maxHeight = bottom + 36 + 'px'; };\n"
    " if (frames.length) zoom(frames[0]);\n"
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

void flame_begin(const struct flame *flame, const char *caption)
{
    FILE *out = flame->out;
    fputs(flame->is_in_page ? "<div class='graph'>" : "", out);
    fprintf(out,
            "<svg xmlns='http://www.w3.org/2000/svg' class='flame' width='100%%' height='%u' "
            "font-family='monospace' font-size='12'><style>.frame,.search{cursor:pointer}"
            ".found rect{fill:#e6f}</style>\n<text x='4' y='18'>",
            TOP_PIXELS + flame->rows * ROW_PIXELS);
    markup_text(caption, out);
    fputs("</text><text class='search' x='99%' y='18' text-anchor='end'>Search</text>\n", out);
}

void flame_begin_frame(const struct flame *flame, const struct flame_frame *frame)
{
    fprintf(flame->out,
            "<svg class='frame' x='%.4f%%' y='%u' width='%.4f%%' height='%d' data-x='%ju' "
            "data-w='%ju'",
            percent_of(frame->left, flame->width), TOP_PIXELS + frame->depth * ROW_PIXELS,
            percent_of(frame->width, flame->width), ROW_PIXELS, (uintmax_t)frame->left,
            (uintmax_t)frame->width);
}

void flame_end_frame(const struct flame *flame, const struct flame_frame *frame)
{
    FILE *out = flame->out;
    fputc('>', out);
    markup_element(out, "title", "%s: %s", frame->name, frame->figures);
    fprintf(out, "<rect width='100%%' height='100%%' stroke='white' fill='hsl(%u,%u%%,%u%%)'/>",
            frame->hue, frame->saturation, frame->lightness);
    markup_element(out, "text x='4' y='13'", "%s", frame->name);
    fputs("</svg>\n", out);
}

void flame_end(const struct flame *flame)
{
    if (flame->is_in_page)
        fputs("</svg></div>\n", flame->out);
    else
        fprintf(flame->out, "%s</svg>\n", flame_script);
}
