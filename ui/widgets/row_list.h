/* The rows of a query, with a cursor that stays on its row and a filter. The main thread. */
#pragma once

#include "query/query.h"
#include "ui/widgets/widgets.h"

/* A zeroed one is empty. */
struct row_list {
    struct result result;
    struct scroller scroller;
    bool follows_row; /* until the user moves it, the cursor stays at the top */
    struct row_key cursor;
    struct field filter;
};

/* Call once the result has been made anew, and put in order. */
void row_list_place_cursor(struct row_list *list);
/* NULL if there is none. */
const struct row *row_list_current(const struct row_list *list);
/* Whether the key was a move, or was typed into the filter. */
bool row_list_key(struct row_list *list, bool *typing, const struct key *key);
