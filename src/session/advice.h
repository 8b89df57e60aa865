/* Notes on what makes a profile less than it seems: losses, throttling, folding, unseen time. */
#pragma once

#include "base/notes.h"
#include "profile/profile.h"

void advice_update(const struct profile *profile, struct notes *notes);
