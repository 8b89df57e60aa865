#include "fuzz.h"

#include "runtime/hotspot/streams.h"

FUZZ
{
    char name[64] = "";
    for (int avoids_zero = 0; avoids_zero <= 1 && size; avoids_zero++) {
        struct hotspot_stream stream = {data + 1, data + size, avoids_zero, false};
        hotspot_find_lines(stream, data[0]);
        while (!stream.has_ended)
            hotspot_next_number(&stream);
        if (stream.at != stream.end)
            abort();
    }
    memcpy(name, data, size < sizeof name ? size : sizeof name - 1);
    hotspot_tidy_class_name(name);
    if (strchr(name, '/'))
        abort();
    return 0;
}
