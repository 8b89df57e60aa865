#include "ui/widgets/row_list.h"

void row_list_place_cursor(struct row_list *list)
{
    if (!list->follows_row)
        list->scroller.cursor = 0;
    for (size_t i = 0; list->follows_row && i < list->result.rows.count; i++)
        if (memcmp(&list->result.rows.items[i]->key, &list->cursor, sizeof list->cursor) == 0)
            list->scroller.cursor = i;
    if (list->result.rows.count)
        list->scroller.cursor = MIN(list->scroller.cursor, list->result.rows.count - 1);
}

const struct row *row_list_current(const struct row_list *list)
{
    size_t cursor = list->scroller.cursor;
    return cursor < list->result.rows.count ? list->result.rows.items[cursor] : NULL;
}

bool row_list_key(struct row_list *list, bool *typing, const struct key *key)
{
    if (*typing && filter_key(&list->filter, typing, key)) {
        list->follows_row &= !*typing;
        return true;
    }
    if (!scroller_key(&list->scroller, key, list->result.rows.count))
        return false;
    list->follows_row = row_list_current(list) && key->code != CODE_HOME;
    if (list->follows_row)
        list->cursor = row_list_current(list)->key;
    return true;
}
