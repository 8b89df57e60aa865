#include "ui/widgets/theme.h"

#include <curses.h>
#include <langinfo.h>
#include <stdlib.h>

#include "base/text.h"

static const struct glyphs unicode_glyphs = {
    .eighths = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"},
    .levels = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "▇"},
    .dot = "·",
    .ellipsis = "…",
    .down = "▼",
    .up = "▲",
    .edge = "▏",
    .enter = "⏎",
    .inside = "›",
    .caret = "▏",
    .pointer = "▸",
    .zero = "·",
    .floor = "▁",
    .tick = "╵",
    .chosen = "━",
    .line = "─",
    .track = "·",
    .branch = "├─",
    .last_branch = "└─",
    .trunk = "│ ",
};

static const struct glyphs ascii_glyphs = {
    .eighths = {" ", " ", ".", ".", ":", ":", ":", "#", "#"},
    .levels = {" ", "_", "_", ".", "-", "-", "=", "*", "*"},
    .dot = "|",
    .ellipsis = "~",
    .down = "v",
    .up = "^",
    .edge = "|",
    .enter = "Enter",
    .inside = ">",
    .caret = "_",
    .pointer = ">",
    .zero = ".",
    .floor = ".",
    .tick = "'",
    .chosen = "^",
    .line = "-",
    .track = ".",
    .branch = "|-",
    .last_branch = "`-",
    .trunk = "| ",
};

enum { OWN = -1 }; /* the terminal's own colour */

static const struct look {
    short rich[2], basic[2]; /* foreground and background, of 256 colours and of 8 */
    attr_t coloured, monochrome;
} looks[STYLE_COUNT] = {
    [STYLE_PLAIN] = {{OWN, OWN}, {OWN, OWN}, A_NORMAL, A_NORMAL},
    [STYLE_STRONG] = {{OWN, OWN}, {OWN, OWN}, A_BOLD, A_BOLD},
    [STYLE_FAINT] = {{244, OWN}, {OWN, OWN}, A_NORMAL, A_NORMAL},
    [STYLE_GHOST] = {{244, OWN}, {OWN, OWN}, A_DIM, A_DIM},
    [STYLE_ACCENT] = {{32, OWN}, {COLOR_CYAN, OWN}, A_NORMAL, A_NORMAL},
    [STYLE_KEY] = {{32, OWN}, {COLOR_CYAN, OWN}, A_BOLD, A_BOLD},
    [STYLE_BADGE] = {{231, 25}, {COLOR_WHITE, COLOR_BLUE}, A_BOLD, A_REVERSE | A_BOLD},
    [STYLE_ALARM_BADGE] = {{231, 130}, {COLOR_WHITE, COLOR_RED}, A_BOLD, A_REVERSE | A_BOLD},
    [STYLE_HEADING] = {{244, OWN}, {OWN, OWN}, A_UNDERLINE, A_UNDERLINE},
    [STYLE_CURSOR] = {{231, 24}, {COLOR_BLACK, COLOR_CYAN}, A_NORMAL, A_REVERSE},
    [STYLE_HOT] = {{167, OWN}, {COLOR_RED, OWN}, A_BOLD, A_BOLD},
    [STYLE_WARM] = {{172, OWN}, {COLOR_YELLOW, OWN}, A_NORMAL, A_NORMAL},
    [STYLE_COOL] = {{35, OWN}, {COLOR_GREEN, OWN}, A_NORMAL, A_NORMAL},
    [STYLE_KERNEL] = {{134, OWN}, {COLOR_MAGENTA, OWN}, A_NORMAL, A_NORMAL},
    [STYLE_PLOT] = {{67, OWN}, {COLOR_BLUE, OWN}, A_NORMAL, A_DIM},
    [STYLE_PLOT_PART] = {{208, OWN}, {COLOR_YELLOW, OWN}, A_NORMAL, A_BOLD},
    [STYLE_PLOT_BOTH] = {{208, 67}, {COLOR_YELLOW, COLOR_BLUE}, A_NORMAL, A_BOLD},
    [STYLE_FLAME_QUIET] = {{16, 250}, {COLOR_BLACK, COLOR_WHITE}, A_NORMAL, A_UNDERLINE},
    [STYLE_FLAME_MATCH] = {{16, 120}, {COLOR_BLACK, COLOR_GREEN}, A_NORMAL, A_REVERSE},
    [STYLE_FLAME_KERNEL] = {{16, 183}, {COLOR_BLACK, COLOR_MAGENTA}, A_NORMAL, A_UNDERLINE},
    [STYLE_FLAME_KERNEL + 1] = {{16, 147}, {COLOR_BLACK, COLOR_MAGENTA}, A_NORMAL, A_UNDERLINE},
    [STYLE_FLAME_USER] = {{16, 209}, {COLOR_BLACK, COLOR_YELLOW}, A_NORMAL, A_UNDERLINE},
    [STYLE_FLAME_USER + 1] = {{16, 215}, {COLOR_BLACK, COLOR_YELLOW}, A_NORMAL, A_UNDERLINE},
    [STYLE_FLAME_USER + 2] = {{16, 221}, {COLOR_BLACK, COLOR_RED}, A_NORMAL, A_UNDERLINE},
    [STYLE_FLAME_USER + 3] = {{16, 216}, {COLOR_BLACK, COLOR_RED}, A_NORMAL, A_UNDERLINE},
    [STYLE_FLAME_GROWN] = {{16, 217}, {COLOR_BLACK, COLOR_YELLOW}, A_NORMAL, A_UNDERLINE},
    [STYLE_FLAME_GROWN + 1] = {{16, 203}, {COLOR_BLACK, COLOR_RED}, A_NORMAL, A_UNDERLINE | A_BOLD},
    [STYLE_FLAME_SHRUNK] = {{16, 153}, {COLOR_BLACK, COLOR_CYAN}, A_NORMAL, A_UNDERLINE},
    [STYLE_FLAME_SHRUNK + 1] = {{16, 75}, {COLOR_BLACK, COLOR_CYAN}, A_NORMAL, A_UNDERLINE},
};

/* Lighter ones, for what keeps its colour on the cursor's background. */
static const short cursor_colours[STYLE_COUNT] = {
    [STYLE_FAINT] = 250,     [STYLE_GHOST] = 110,    [STYLE_ACCENT] = 117, [STYLE_HOT] = 210,
    [STYLE_WARM] = 215,      [STYLE_COOL] = 114,     [STYLE_KERNEL] = 183, [STYLE_PLOT] = 153,
    [STYLE_PLOT_PART] = 214, [STYLE_PLOT_BOTH] = 214};

static void load_cursor_styles(struct theme *theme)
{
    for (int style = 0; style < STYLE_COUNT; style++) {
        short pair = (short)(STYLE_COUNT + style + 1);
        short behind =
            style == STYLE_PLOT_BOTH ? cursor_colours[STYLE_PLOT] : looks[STYLE_CURSOR].rich[1];
        bool has_own = theme->coloured && COLORS >= 256 && cursor_colours[style] &&
                       init_pair(pair, cursor_colours[style], behind) == OK;
        theme->on_cursor[style] =
            has_own ? (attr_t)COLOR_PAIR(pair) : theme->attributes[STYLE_CURSOR];
    }
}

void theme_load(struct theme *theme)
{
    const char *no_color = getenv("NO_COLOR");
    bool coloured = !(no_color && *no_color) && has_colors() && start_color() == OK &&
                    use_default_colors() == OK;
    theme->coloured = coloured;
    theme->unicode = text_equal(nl_langinfo(CODESET), "UTF-8");
    theme->glyphs = theme->unicode ? &unicode_glyphs : &ascii_glyphs;
    for (int style = 0; style < STYLE_COUNT; style++) {
        const struct look *look = &looks[style];
        const short *colours = COLORS >= 256 ? look->rich : look->basic;
        theme->attributes[style] = look->monochrome;
        if (coloured && init_pair((short)(style + 1), colours[0], colours[1]) == OK)
            theme->attributes[style] = look->coloured | (attr_t)COLOR_PAIR(style + 1);
    }
    load_cursor_styles(theme);
}

enum style style_for_percent(double percent)
{
    return percent >= 20 ? STYLE_HOT : percent >= 5 ? STYLE_WARM : STYLE_COOL;
}
