#include "fuzz.h"

#include "runtime/python/line_table.h"

FUZZ
{
    int32_t start[2];
    if (size < sizeof start)
        return 0;
    memcpy(start, data, sizeof start);
    for (unsigned minor = 9; minor <= 11; minor++) {
        struct python_lines lines = {minor, start[0], data + sizeof start, size - sizeof start};
        if (python_line_at(&lines, start[1]) > INT32_MAX)
            abort();
    }
    return 0;
}
