/* The top of the screen: the target and the figures, the event tabs, and the notes. */
#pragma once

#include "ui/view.h"

struct header {
    double own_cpu_percent; /* negative until it is known */
    uint64_t own_cpu_ns, own_cpu_read_ns;
    int target_threads;
    struct notes first_notes; /* on the machine and the rights, which leave the screen */
    bool first_notes_have_left;
};

void header_open(struct app *app);
void header_close(struct header *header);
/* Returns the rows that it took. */
int header_draw(struct app *app, struct area screen);
/* Reads the figures that cost a system call. Once a refresh. */
void header_measure(struct app *app);
