#include "ui/keys.h"

#include <curses.h>

#include "base/memory.h"

#define CONTROL(letter) ((letter) - 'A' + 1)
enum { ESCAPE = 27, RUBOUT = 127 };

const struct binding bindings[] = {
    {ACTION_CHOOSE_EVENT, {0}, "Events", "1-9", "rank by that event"},
    {ACTION_NEXT_EVENT, {'\t'}, NULL, "Tab", "rank by the next event"},
    {ACTION_PREVIOUS_EVENT, {-KEY_BTAB}, NULL, NULL, NULL},
    {ACTION_EVENTS, {'e'}, NULL, "e", "search, add and drop events"},
    {ACTION_SAVE_SET, {CONTROL('K')}, NULL, NULL, NULL},

    {ACTION_UP, {-KEY_UP, CONTROL('P')}, "Moving", "Up Down", "move; PgUp PgDn Home End"},
    {ACTION_DOWN, {-KEY_DOWN, CONTROL('N')}, NULL, NULL, NULL},
    {ACTION_PAGE_UP, {-KEY_PPAGE}, NULL, NULL, NULL},
    {ACTION_PAGE_DOWN, {-KEY_NPAGE, ' '}, NULL, NULL, NULL},
    {ACTION_FIRST, {-KEY_HOME}, NULL, NULL, NULL},
    {ACTION_LAST, {-KEY_END}, NULL, NULL, NULL},
    {ACTION_ENTER, {'\r', '\n', -KEY_ENTER}, NULL, "Enter", "callers; open the row"},
    {ACTION_BACK, {ESCAPE}, NULL, "Esc", "back"},
    {ACTION_HOTSPOTS, {'o'}, NULL, "o p c", "hotspots, processes, CPUs"},
    {ACTION_PROCESSES, {'p'}, NULL, NULL, NULL},
    {ACTION_CPUS, {'c'}, NULL, NULL, NULL},

    {ACTION_GROUP, {'s'}, "Rows", "s", "group by object, process..."},
    {ACTION_FILTER, {'/'}, NULL, "/", "filter by name"},
    {ACTION_ZOOM_OBJECT, {'d'}, NULL, "d", "zoom to the row's object"},
    {ACTION_ZOOM_THREAD, {'t'}, NULL, "t", "zoom to the row's thread"},
    {ACTION_ZOOM_KERNEL, {'k'}, NULL, "k", "zoom to the kernel"},
    {ACTION_IDLE, {'i'}, NULL, "i", "show or hide idle CPUs"},

    {ACTION_SORT_NEXT,
     {'>', -KEY_RIGHT},
     "Processes and CPUs",
     "< > r",
     "sort by a column; reverse"},
    {ACTION_SORT_PREVIOUS, {'<', -KEY_LEFT}, NULL, NULL, NULL},
    {ACTION_REVERSE, {'r'}, NULL, NULL, NULL},
    {ACTION_LAYOUT, {'v'}, NULL, "v t", "threads, cgroups, cores; tree"},

    {ACTION_WINDOW, {'w'}, "Time", "w", "recent, or since the start"},
    {ACTION_ZERO, {'z'}, NULL, "z", "zero the counts"},
    {ACTION_FREEZE, {'f'}, NULL, "f", "freeze the screen"},

    {ACTION_BASELINE, {'b'}, NULL, "b B", "mark a baseline; drop it"},
    {ACTION_NO_BASELINE, {'B'}, NULL, NULL, NULL},

    {ACTION_ANNOTATE, {'a'}, "Functions", "a", "source, then machine code"},
    {ACTION_NEXT_HOT, {'n'}, NULL, "n N", "next, previous hot line"},
    {ACTION_PREVIOUS_HOT, {'N'}, NULL, NULL, NULL},
    {ACTION_WHOLE_NAME, {'x'}, NULL, "x", "the whole name"},
    {ACTION_FLAME, {'F'}, NULL, "F", "flame graph; r inverts it"},
    {ACTION_STACKS, {'g'}, NULL, "g", "stacks on or off"},
    {ACTION_RANK_TOTAL, {'T'}, NULL, "T", "total or self; top-down"},

    {ACTION_SAVE, {'P'}, "Other", "P", "save the view to a file"},
    {ACTION_HELP, {'?', 'h', -KEY_F(1)}, NULL, "? h", "this help"},
    {ACTION_REDRAW, {CONTROL('L')}, NULL, NULL, NULL},
    {ACTION_QUIT, {'q'}, NULL, "q", "quit"},
};

const size_t binding_count = COUNT_OF(bindings);

static enum action action_of(int code)
{
    if (code >= '1' && code <= '9')
        return ACTION_CHOOSE_EVENT;
    for (size_t i = 0; code && i < binding_count; i++)
        for (size_t j = 0; j < COUNT_OF(bindings[i].codes); j++)
            if (bindings[i].codes[j] == code)
                return bindings[i].action;
    return ACTION_NONE;
}

static void read_mouse(struct key *key)
{
    MEVENT mouse;
    if (getmouse(&mouse) != OK)
        return;
    if (mouse.bstate & BUTTON1_PRESSED)
        *key = (struct key){.kind = KEY_IS_CLICK, .y = mouse.y, .x = mouse.x};
    else if (mouse.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
        key->action = mouse.bstate & BUTTON4_PRESSED ? ACTION_UP : ACTION_DOWN;
}

bool key_read(struct key *key)
{
    wint_t read;
    int status = get_wch(&read);
    if (status == ERR)
        return false;
    int code = status == KEY_CODE_YES ? -(int)read : (int)read;
    *key = (struct key){.kind = KEY_IS_OTHER, .action = action_of(code)};
    if (code == -KEY_MOUSE)
        read_mouse(key);
    else if (code == -KEY_BACKSPACE || code == RUBOUT || code == CONTROL('H'))
        key->kind = KEY_IS_ERASE;
    else if (code == -KEY_DC || code == CONTROL('D'))
        key->kind = KEY_IS_DELETE;
    else if (code >= ' ' || code == CONTROL('U'))
        *key = (struct key){KEY_IS_CHARACTER, key->action, (wchar_t)code, 0, 0};
    return true;
}
