/* Keys as they are read. What they do is up to each view's table of bindings. The main thread. */
#pragma once

#include <stdbool.h>

#include "base/array.h"

#define CONTROL(letter) ((letter) - 'A' + 1)

/* A key's code is its character, or one of these. */
enum key_code {
    CODE_ENTER = '\n',
    CODE_ESCAPE = 27,
    CODE_UP = -32,
    CODE_DOWN,
    CODE_LEFT,
    CODE_RIGHT,
    CODE_PAGE_UP,
    CODE_PAGE_DOWN,
    CODE_HOME,
    CODE_END,
    CODE_BACK_TAB,
    CODE_F1,
    CODE_ERASE,
    CODE_DELETE,
    CODE_CLICK,
    CODE_RELEASE, /* of the button */
    /* What a click on a button can stand for, with the `choice` of its key. */
    CODE_COLUMN_TITLE,
    CODE_LAYOUT_TAB,
};

struct key {
    int code; /* 0 for none */
    int choice;
    int y, x;         /* of a click */
    bool is_released; /* that click's button is, at `released_x` */
    int released_x;
};

/* A part of the screen where a click stands for a key. */
struct button {
    int y, x, end;
    struct key key;
};

struct buttons {
    ARRAY(struct button) list;
};

/* Once the terminal is open. */
void keys_open(void);
/* False when no key is waiting. */
bool key_read(struct key *key);
/* Turns vi's letters into the moves. */
void key_translate_vi(struct key *key);
/* The code of the move that a key stands for, where it is not typed as text. */
int key_move(const struct key *key);
/* Turns a click on a button into that button's key. */
void buttons_press(const struct buttons *buttons, struct key *key);
