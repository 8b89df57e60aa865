#include "report/markup.h"

#include <stdarg.h>

#include "base/text.h"

static const char style[] =
    ":root{color-scheme:light dark;--ink:#1c2330;--paper:#fff;--faint:#646e7e;--line:#dfe3ea;"
    "--accent:#2a6fdb}\n"
    "@media(prefers-color-scheme:dark){:root{--ink:#e3e7ee;--paper:#15181e;--faint:#98a2b3;"
    "--line:#303642;--accent:#6ea8ff}}\n"
    "body{font:15px/1.45 system-ui,sans-serif;color:var(--ink);background:var(--paper);"
    "max-width:72em;margin:2em auto;padding:0 1em}\n"
    "h1{font-size:1.5em;overflow-wrap:anywhere}h2{font-size:1.15em;margin:1.8em 0 .5em}\n"
    "dl{display:flex;flex-wrap:wrap;gap:.5em 2em}dd{margin:0;overflow-wrap:anywhere}"
    "dt{font-size:.85em}\n"
    "dt,th,small,.faint{color:var(--faint)}\n"
    ".note,.verdict{padding:.4em .8em;border-left:4px solid #e0a030;background:#e0a0301c}\n"
    ".verdict{border-color:var(--accent);background:#2a6fdb1c;font-weight:600}\n"
    ".scroll{max-height:34em;overflow:auto}table{border-collapse:collapse}\n"
    "th{position:sticky;top:0;background:var(--paper);font-weight:500}\n"
    "td,th{text-align:left;padding:.2em .7em;border-bottom:1px solid var(--line);"
    "vertical-align:top}\n"
    ".n{text-align:right;white-space:nowrap;font-variant-numeric:tabular-nums}\n"
    ".name{white-space:pre-wrap;overflow-wrap:anywhere;min-width:9em}\n"
    ".bar{display:flex;height:1.1em;margin-top:.2em;width:min(22em,30vw)}"
    ".bar.short{width:7em}.bar i{background:var(--accent)}\n"
    ".key{white-space:nowrap;margin-right:1em;font-size:.85em;display:inline-block}"
    ".key i{display:inline-block;width:.8em;height:.8em;margin-right:.35em}\n"
    ".plots{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(26em,100%),1fr));"
    "gap:1.2em 2em}\n"
    "figure{margin:0}figcaption{font-weight:600}figure svg{display:block;width:100%}\n"
    ".plots text{fill:var(--faint);font-size:11px}.grid{stroke:var(--line)}"
    ".hover{fill:transparent}.hover:hover{fill:#8883}\n"
    ".strip{display:block;width:100%;height:5em;cursor:crosshair;fill:var(--accent);"
    "border-bottom:1px solid var(--faint)}.strip .lost{fill:#d44}.strip .range{fill:#f906}"
    ".axis{display:flex;justify-content:space-between;margin:.2em 0 1em;font-size:.85em}\n"
    ".graph{overflow-y:auto;margin-bottom:1em}.flame{display:block}"
    ".flame>text{fill:var(--ink)}pre{overflow:auto}\n";

void markup_text(const char *text, FILE *out)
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

static void write_element(FILE *out, const char *tag, const char *format, va_list arguments)
{
    AUTO_FREE char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        memory_exhausted();
    fprintf(out, "<%s>", tag);
    markup_text(text, out);
    fprintf(out, "</%.*s>", (int)strcspn(tag, " "), tag);
}

void markup_element(FILE *out, const char *tag, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_element(out, tag, format, arguments);
    va_end(arguments);
}

void page_begin(const char *title, FILE *out)
{
    fputs("<!DOCTYPE html>\n<html lang='en'><meta charset='utf-8'>"
          "<meta name='viewport' content='width=device-width'>",
          out);
    markup_element(out, "title", "pmutop: %s", title);
    fprintf(out, "\n<style>%s</style><body>\n", style);
}

void page_notes(const struct notes *notes, FILE *out)
{
    ARRAY_EACH(note, notes->list)
        markup_element(out, "p class='note'", "%s", note->text);
}

void page_fact(FILE *out, const char *term, const char *format, ...)
{
    va_list arguments;
    fputs("<div>", out);
    markup_element(out, "dt", "%s", term);
    va_start(arguments, format);
    write_element(out, "dd", format, arguments);
    va_end(arguments);
    fputs("</div>\n", out);
}

void page_table_title(const char *title, bool numbers, FILE *out)
{
    markup_element(out, numbers ? "th class='n'" : "th", "%s", title);
}

void page_table_begin(const char *const *titles, FILE *out)
{
    fputs("<div class='scroll'><table><tr>", out);
    for (; *titles; titles++)
        page_table_title(*titles + (**titles == '>'), **titles == '>', out);
}

void page_table_end(FILE *out)
{
    fputs("</table></div>\n", out);
}
