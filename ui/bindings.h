/* The keys that work in every view, and finding what a key does. The main thread. */
#pragma once

#include "ui/app.h"

extern const struct binding app_bindings[];

/* The view on the screen comes first, then the app, then the tabs. */
void bindings_dispatch(struct app *app, const struct key *pressed);

/* For a view that does something first, or only sometimes. */
KEY_ACTION(go_back);
KEY_ACTION(zero_counts);
/* Whether the help and the key bar should list it: not where it can only say that it cannot work.
 */
bool bindings_offer(const struct app *app, const struct binding *binding);
bool bindings_offer_key(const struct app *app, int code);
