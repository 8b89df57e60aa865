/* Rights that the program's file lends to an ordinary user, by setcap or setuid. They are for
 * measuring: such a user gets to read or write no file that they could not anyway. Any thread. */
#pragma once

#include <stdbool.h>

/* First of all. Keeps only the capabilities that measuring needs. */
void lent_rights_settle(void);
bool lent_rights_are_held(void);
/* For good, and before any thread starts. */
void lent_rights_stop_inspecting(void);

/* CAP_SYS_PTRACE also opens /proc/PID/root and cwd, for any path that the user types. So it holds
 * only to the end of a scope that has this, and there for paths of our own making. */
#define INSPECTING_OTHERS                                                                          \
    __attribute__((cleanup(lent_rights_end_inspection), unused)) bool inspecting_ =                \
        lent_rights_begin_inspection()
bool lent_rights_begin_inspection(void);
void lent_rights_end_inspection(const bool *has_begun);
