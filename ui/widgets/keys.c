#include "ui/widgets/keys.h"

#include <curses.h>

enum { RUBOUT = 127 };

/* Characters, and ncurses' function keys negated. */
static const struct {
    int read, code;
} translations[] = {
    {-KEY_UP, CODE_UP},          {CONTROL('P'), CODE_UP},      {-KEY_DOWN, CODE_DOWN},
    {CONTROL('N'), CODE_DOWN},   {-KEY_LEFT, CODE_LEFT},       {-KEY_RIGHT, CODE_RIGHT},
    {-KEY_PPAGE, CODE_PAGE_UP},  {-KEY_NPAGE, CODE_PAGE_DOWN}, {-KEY_HOME, CODE_HOME},
    {-KEY_END, CODE_END},        {-KEY_ENTER, CODE_ENTER},     {'\r', CODE_ENTER},
    {-KEY_BTAB, CODE_BACK_TAB},  {-KEY_F(1), CODE_F1},         {-KEY_BACKSPACE, CODE_ERASE},
    {RUBOUT, CODE_ERASE},        {CONTROL('H'), CODE_ERASE},   {-KEY_DC, CODE_DELETE},
    {CONTROL('D'), CODE_DELETE},
};

static void read_mouse(struct key *key)
{
    MEVENT mouse;
    if (getmouse(&mouse) != OK)
        return;
    if (mouse.bstate & BUTTON1_PRESSED)
        *key = (struct key){.code = CODE_CLICK, .y = mouse.y, .x = mouse.x};
    else if (mouse.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
        key->code = mouse.bstate & BUTTON4_PRESSED ? CODE_UP : CODE_DOWN;
}

bool key_read(struct key *key)
{
    wint_t character;
    int status = get_wch(&character);
    if (status == ERR)
        return false;
    int read = status == KEY_CODE_YES ? -(int)character : (int)character;
    *key = (struct key){.code = MAX(read, 0)};
    for (size_t i = 0; i < COUNT_OF(translations); i++)
        if (translations[i].read == read)
            key->code = translations[i].code;
    if (read == -KEY_MOUSE)
        read_mouse(key);
    return true;
}

int key_move(const struct key *key)
{
    return key->code == ' '   ? CODE_PAGE_DOWN
           : key->code == '<' ? CODE_LEFT
           : key->code == '>' ? CODE_RIGHT
                              : key->code;
}

void buttons_press(const struct buttons *buttons, struct key *key)
{
    ARRAY_EACH(button, buttons->list) {
        if (key->code == CODE_CLICK && key->y == button->y && key->x >= button->x &&
            key->x < button->end)
            *key = button->key;
    }
}
