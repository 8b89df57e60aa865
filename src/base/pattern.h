/* What a user types to find a name: a part of it, or an extended regular expression, in any case.
 * Both are tried, as names such as "operator[]" are full of what expressions use. One thread. */
#pragma once

#include <regex.h>
#include <stdbool.h>

struct pattern {
    const char *text; /* not owned */
    bool is_expression;
    regex_t expression;
};

/* NULL is as good as the empty text, which matches everything. */
void pattern_open(struct pattern *pattern, const char *text);
void pattern_close(struct pattern *pattern);
bool pattern_matches(const struct pattern *pattern, const char *name);
