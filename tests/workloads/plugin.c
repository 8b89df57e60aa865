/* A library to load at run time. Built twice, with the same layout and another NAME. */
#include "work.h"

static KEEP void NAME(long rounds)
{
    SPIN(rounds);
}

KEEP void plugin_entry(long rounds)
{
    NAME(rounds);
}
