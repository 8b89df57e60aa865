#include "base/pattern.h"

#include <string.h>

void pattern_open(struct pattern *pattern, const char *text)
{
    pattern->text = text ? text : "";
    pattern->is_expression =
        strpbrk(pattern->text, "^$.[|()*+?{\\") &&
        regcomp(&pattern->expression, pattern->text, REG_EXTENDED | REG_ICASE | REG_NOSUB) == 0;
}

void pattern_close(struct pattern *pattern)
{
    if (pattern->is_expression)
        regfree(&pattern->expression);
    pattern->is_expression = false;
}

bool pattern_matches(const struct pattern *pattern, const char *name)
{
    return strcasestr(name, pattern->text) ||
           (pattern->is_expression && regexec(&pattern->expression, name, 0, NULL, 0) == 0);
}
