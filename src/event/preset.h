/* PAPI's preset names, and the events that may stand for each. Any thread. */
#pragma once

#include "event/entry.h"

enum { PRESET_RECIPES = 4 };

struct preset_recipe {
    const char *terms;  /* NAME or WEIGHT*NAME, joined by '+'; capitals may be libpfm4's */
    const char *caveat; /* how it differs from what the preset promises; NULL if it is exact */
};

struct preset {
    const char *name, *description;
    struct preset_recipe recipes[PRESET_RECIPES]; /* the first that opens is taken */
};

/* In any case of letters. NULL if there is none. */
const struct preset *preset_find(const char *name);
void preset_each(event_visitor *visit, void *context);
