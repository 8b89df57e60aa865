#include "ui/widgets/keys.h"

#include <curses.h>

enum { RUBOUT = 127 };

/* Characters, and ncurses' function keys negated. */
static const struct {
    int read, code;
} translations[] = {
    {-KEY_UP, CODE_UP},          {CONTROL('P'), CODE_UP},        {-KEY_DOWN, CODE_DOWN},
    {CONTROL('N'), CODE_DOWN},   {-KEY_LEFT, CODE_LEFT},         {-KEY_RIGHT, CODE_RIGHT},
    {-KEY_PPAGE, CODE_PAGE_UP},  {-KEY_NPAGE, CODE_PAGE_DOWN},   {-KEY_HOME, CODE_HOME},
    {-KEY_END, CODE_END},        {-KEY_ENTER, CODE_ENTER},       {'\r', CODE_ENTER},
    {-KEY_BTAB, CODE_BACK_TAB},  {-KEY_F(1), CODE_F1},           {-KEY_BACKSPACE, CODE_ERASE},
    {RUBOUT, CODE_ERASE},        {CONTROL('H'), CODE_ERASE},     {-KEY_DC, CODE_DELETE},
    {CONTROL('D'), CODE_DELETE}, {CONTROL('F'), CODE_PAGE_DOWN}, {CONTROL('B'), CODE_PAGE_UP},
};

/* A terminal, or a tmux inside it, often sends other sequences for these than $TERM describes. */
void keys_open(void)
{
    static const char *const homes[] = {"\033[1~", "\033[7~", "\033[H", "\033OH"};
    static const char *const ends[] = {"\033[4~", "\033[8~", "\033[F", "\033OF"};
    for (size_t i = 0; i < COUNT_OF(homes); i++) {
        define_key(homes[i], KEY_HOME);
        define_key(ends[i], KEY_END);
    }
}

/* Reports that came together are one key, and ncurses gives the newest first. */
static void read_mouse(struct key *key)
{
    for (MEVENT mouse; getmouse(&mouse) == OK;) {
        if (mouse.bstate & BUTTON1_RELEASED)
            *key = (struct key){.code = CODE_RELEASE, .is_released = true, .released_x = mouse.x};
        if (mouse.bstate & BUTTON1_PRESSED) {
            key->code = CODE_CLICK;
            key->y = mouse.y;
            key->x = mouse.x;
            return;
        }
        if (mouse.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED)) {
            key->code = mouse.bstate & BUTTON4_PRESSED ? CODE_UP : CODE_DOWN;
            return;
        }
    }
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

void key_translate_vi(struct key *key)
{
    key->code = key->code == 'j'   ? CODE_DOWN
                : key->code == 'k' ? CODE_UP
                : key->code == 'h' ? CODE_LEFT
                : key->code == 'l' ? CODE_RIGHT
                : key->code == 'G' ? CODE_END
                                   : key->code;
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
