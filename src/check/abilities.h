/* What this user can measure on this machine, learnt by trying, and the fix for each lack. */
#pragma once

#include "event/catalog.h"

struct ability {
    const char *key, *title;
    bool present;
    char detail[128];  /* of one that is present; may be empty */
    struct error lack; /* of one that is not */
};

struct abilities {
    ARRAY(struct ability) list;
};

void abilities_probe(struct abilities *abilities, struct catalog *catalog);
void abilities_free(struct abilities *abilities);
