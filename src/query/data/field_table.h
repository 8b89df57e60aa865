/* One record's fields in their places, with each event's share, and what that says.
 * The reader's thread. A table is valid until the profile or its names change. */
#pragma once

#include "query/query.h"

struct field_row {
    uint64_t offset, size; /* the size is 0 for a part of the row before */
    const char *path, *type;
    bool is_hole;
    const struct row *sampled; /* or NULL */
};

struct field_table {
    const struct type_layout *layout; /* NULL for a type that is no record */
    struct result fields;             /* by SORT_TYPEOFF */
    ARRAY(struct field_row) rows;
};

/* `type` is a value of SORT_TYPE. The query's grouping is not read. */
void field_table_build(struct profile *profile, const struct query *query, uint32_t type,
                       struct field_table *table);
void field_table_free(struct field_table *table);
/* A sentence on what the ranked event's figures support. False if they support none. */
bool field_table_conclude(const struct field_table *table, size_t ranked, char *text, size_t size);
