/* A list of sort keys, which says what makes a row. */
#pragma once

#include "query/sort_keys.h"
#include "sample/settings.h"

struct grouping {
    enum sort_key keys[SORT_KEY_COUNT];
    size_t count;
};

/* What rows are told apart by: a field is 0 unless the grouping has its key. */
struct row_key {
    uint32_t fields[SORT_KEY_COUNT];
};

bool grouping_parse(struct grouping *grouping, const char *list, struct error *error);
/* One key, by its name. */
bool grouping_add(struct grouping *grouping, const char *name, struct error *error);
bool grouping_has(const struct grouping *grouping, enum sort_key key);
bool grouping_equal(const struct grouping *one, const struct grouping *other);
bool grouping_needs(const struct grouping *grouping, enum key_need need);
bool grouping_has_scope(const struct grouping *grouping, enum key_scope scope);
/* Whether its rows are tasks, or what they belong to. */
bool grouping_is_of_tasks(const struct grouping *grouping);

/* How many rows a key of tasks would give at most. */
size_t task_key_count_values(enum sort_key key, struct profile *profile);

/* Asks for what its keys need to be kept of each sample. */
void grouping_add_details(const struct grouping *grouping, uint64_t quantum_ns,
                          struct sample_details *details);

struct row_key grouping_key(const struct grouping *grouping, struct profile *profile,
                            struct row_sample sample);
