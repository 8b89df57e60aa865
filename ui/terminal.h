/* Taking over the terminal, and giving it back however the program ends. The main thread. */
#pragma once

#include <stdio.h>

#include "base/error.h"

struct terminal {
    struct screen *screen;
    FILE *input;
};

/* Whether there is a terminal to draw on, and one to read keys from. */
bool terminal_is_available(void);
bool terminal_open(struct terminal *terminal, struct error *error);
void terminal_close(struct terminal *terminal);

/* Sends what has been drawn. A stalled terminal holds this up, until a signal asks us to end. */
void terminal_show(void);
/* After such a signal. */
void terminal_stop_waiting(void);
void terminal_resize(void);
/* Stops the process as Ctrl-Z does, and returns when it is continued. */
void terminal_suspend(void);
/* For a program that is about to die. Any thread, and safe in a signal handler. */
void terminal_rescue(void);
