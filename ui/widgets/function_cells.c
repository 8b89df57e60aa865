#include "ui/widgets/function_cells.h"

#include "base/text.h"
#include "symbolize/demangle.h"

void draw_function_remarked(struct pen *pen, struct profile *profile, uint32_t id, int width,
                            enum style plain, const char *remark)
{
    static const char mark[] = " (inlined)";
    static const char short_mark[] = " (i)";
    const char *whole = names_symbol(profile->names, id);
    const struct function *function = &profile->names->functions.items[id];
    bool kernel = function->module && module_is_kernel(function->module);
    int after = (function->inlined ? (int)strlen(short_mark) : 0) +
                (remark ? MIN(text_width(remark) + 1, width / 2) : 0);
    int room = MAX(width - after, 1);
    AUTO_FREE char *name = shorten_name(whole, (size_t)room);
    struct pen cell = *pen;
    cell.end = MIN(cell.x + room, pen->end);
    pen_text(&cell,
             plain != STYLE_PLAIN ? plain
             : !function->named   ? STYLE_FAINT
             : kernel             ? STYLE_KERNEL
                                  : plain,
             name);
    cell.end = MIN(pen->x + width, pen->end);
    if (function->inlined)
        pen_text(&cell, STYLE_FAINT,
                 !remark && cell.x + (int)strlen(mark) <= cell.end ? mark : short_mark);
    if (remark)
        pen_format(&cell, STYLE_FAINT, " %s", remark);
    pen->x = MIN(pen->x + width + 1, pen->end);
}

void draw_function_name(struct pen *pen, struct profile *profile, uint32_t id, int width,
                        enum style plain)
{
    draw_function_remarked(pen, profile, id, width, plain, NULL);
}

void draw_function_under(struct pen *pen, struct names *names, uint32_t id, uint32_t caller,
                         int width)
{
    struct pen cell = *pen;
    cell.end = MIN(cell.x + width, pen->end);
    pen_format(&cell, STYLE_FAINT, "%s under ", names_symbol(names, id));
    AUTO_FREE char *name =
        shorten_name(names_symbol(names, caller), (size_t)MAX(cell.end - cell.x, 1));
    pen_text(&cell, STYLE_PLAIN, name);
    pen->x = MIN(pen->x + width + 1, pen->end);
}

void draw_function_status(struct pen *pen, struct names *names, uint32_t function)
{
    const char *problem = names_problem(names, function);
    const struct module *module = names->functions.items[function].module;
    AUTO_FREE char *whole = names_whole_symbol(names, function);
    static const char more[] = " (x has the rest)";
    pen->x++;
    /* Advice is of no use in part. */
    if (problem && text_width(problem) > pen->end - pen->x) {
        if (module && module->identity.kind != MODULE_JIT &&
            advice_height(problem, pen->end - pen->x) == 1) {
            pen_advise(*pen, STYLE_WARM, 1, problem);
            pen->x = pen->end;
            return;
        }
        pen->end -= (int)strlen(more);
        pen_text(pen, STYLE_WARM, problem);
        pen->end += (int)strlen(more);
        pen_text(pen, STYLE_FAINT, more);
        return;
    }
    pen_text(pen, problem ? STYLE_WARM : STYLE_PLAIN, problem ? problem : whole);
    if (!problem && module && module->identity.kind == MODULE_FILE && pen->x + 8 < pen->end)
        pen_format(pen, STYLE_FAINT, "  %s", module->path);
    if (module && module->identity.kind == MODULE_FUNCTION && pen->x + 8 < pen->end)
        pen_format(pen, STYLE_FAINT, "  %s:%u", module->path, module->identity.first_line);
}

void draw_percent(struct pen *pen, int width, uint64_t part, uint64_t whole, bool ranked)
{
    char text[16];
    double percent = percent_of(part, whole);
    enum style style = percent >= 5 ? style_for_percent(percent)
                       : ranked     ? STYLE_PLAIN
                                    : STYLE_FAINT;
    text_format(text, sizeof text, "%.1f%%", percent);
    if (!part)
        pen_cell(pen, STYLE_FAINT, width, ALIGN_RIGHT, pen->theme->unicode ? "·" : "-");
    else
        pen_cell(pen, style, width, ALIGN_RIGHT, percent < 0.05 ? "<0.1%" : text);
}

void short_event_name(const char *name, int width, char *text, size_t size)
{
    static const char *const abbreviations[][2] = {
        {"cache-misses", "cache-m"}, {"branch-misses", "br-miss"}, {"instructions", "instr"},
        {"page-faults", "faults"},   {"faults", "faults"},         {"context-switches", "switch"},
        {"cpu-clock", "clock"},
    };
    const char *colon = strchr(name, ':');
    text_copy(text, size, name);
    if ((int)strlen(name) <= width)
        return;
    /* The end of a tracepoint's name says more than its system. */
    if (colon && strlen(colon) > 4)
        text_copy(text, size, colon + strspn(colon, ":"));
    for (size_t i = 0; i < COUNT_OF(abbreviations); i++)
        if (text_starts_with(name, abbreviations[i][0]))
            text_copy(text, size, abbreviations[i][1]);
}
