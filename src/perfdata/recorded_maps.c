#include "perfdata/recorded_maps.h"

#include <unistd.h>

#include "perfdata/encode.h"

enum { MAP_PROCESS = UPDATE_CONTENTS, MAP_TEXT };
enum { PIECE_BYTES = 32 * 1024, MOST_BYTES = 256 * 1024 * 1024 };

void recorded_map_encode(struct bytes *out, int32_t pid, int file)
{
    char piece[PIECE_BYTES + 1];
    for (ssize_t got; (got = read(file, piece, PIECE_BYTES)) > 0;) {
        size_t start = encode_update_begin(out, UPDATE_MAP);
        piece[got] = '\0';
        bytes_add_u64(out, (uint32_t)pid);
        bytes_add_padded(out, piece);
        encode_record_end(out, start);
    }
}

bool recorded_maps_take(struct recorded_maps *maps, const struct perf_event_header *record)
{
    const uint64_t *words = (const void *)record;
    size_t count = record->size / sizeof *words;
    if (record->type != RECORD_EVENT_UPDATE || count <= MAP_TEXT ||
        words[UPDATE_TYPE] != UPDATE_MAP)
        return false;
    const char *text = (const char *)(words + MAP_TEXT);
    int32_t pid = (int32_t)words[MAP_PROCESS];
    maps->bytes += record->size;
    if (maps->bytes <= MOST_BYTES) {
        uint32_t id = TABLE_INTERN(maps->list, &pid);
        bytes_add(&maps->list.items[id].text, text,
                  strnlen(text, (count - MAP_TEXT) * sizeof *words));
    }
    return true;
}

void recorded_maps_hand_over(struct recorded_maps *maps, const struct task_history *history)
{
    ARRAY_EACH(map, maps->list) {
        const struct module *jit = task_history_jit_of(history, map->key);
        if (!jit || jit->uses->recorded_map)
            continue;
        bytes_add(&map->text, "", 1);
        jit->uses->recorded_map = map->text.data.items;
        map->text = (struct bytes){0};
    }
}

void recorded_maps_free(struct recorded_maps *maps)
{
    ARRAY_EACH(map, maps->list)
        bytes_free(&map->text);
    TABLE_FREE(maps->list);
}
