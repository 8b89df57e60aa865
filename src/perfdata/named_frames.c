#include "perfdata/named_frames.h"

#include "perfdata/encode.h"

/* The words of each. A name goes on with the function's, the file's and the object's, and a
 * sample with its chain. */
enum { NAME_WORD = UPDATE_CONTENTS, NAME_LINES, NAME_TEXTS };
enum { SAMPLE_TIME = UPDATE_CONTENTS, SAMPLE_MODE, SAMPLE_IP, SAMPLE_CHAIN };
enum { MOST_CHAIN_WORDS = UINT16_MAX / 8 - SAMPLE_CHAIN };

void named_frames_encode_name(struct bytes *out, uint64_t word, struct frame frame)
{
    size_t start = encode_update_begin(out, UPDATE_NAME);
    bytes_add_u64(out, word);
    bytes_add_u32(out, frame.offset);
    bytes_add_u32(out, frame.module->identity.first_line);
    bytes_add_padded(out, frame.module->function);
    bytes_add_padded(out, frame.module->path);
    bytes_add_padded(out, frame.module->name);
    encode_record_end(out, start);
}

void named_frames_encode_sample(struct bytes *out, const struct sample *sample)
{
    size_t start = encode_update_begin(out, UPDATE_SAMPLE);
    bytes_add(out, (uint64_t[]){sample->time, sample->mode, sample->ip}, 3 * sizeof(uint64_t));
    bytes_add(out, sample->chain, MIN(sample->chain_length, MOST_CHAIN_WORDS) * sizeof(uint64_t));
    encode_record_end(out, start);
}

static void take_name(struct named_frames *frames, struct task_history *history,
                      struct modules *modules, const uint64_t *words, size_t count)
{
    const char *function = (const char *)(words + NAME_TEXTS);
    size_t size = (count - NAME_TEXTS) * sizeof *words;
    if (function[size - 1] || padded_size(function) >= size)
        return;
    const char *file = function + padded_size(function);
    const char *object = file + padded_size(file);
    if (object >= function + size) /* 0.2.0 had one runtime, and did not name it */
        object = "[python]";
    struct frame frame = {modules_intern_function(modules, object, file, function,
                                                  (uint32_t)(words[NAME_LINES] >> 32)),
                          (uint32_t)words[NAME_LINES]};
    uint32_t id = TABLE_INTERN(frames->words, &words[NAME_WORD]);
    frames->words.items[id].word = task_history_name_frame(history, frame);
}

static bool translate(const struct named_frames *frames, uint64_t *word)
{
    uint32_t id = TABLE_FIND(frames->words, word);
    if (id != NO_ID)
        *word = frames->words.items[id].word;
    return id != NO_ID;
}

/* False if it has a name that never came. */
static bool take_sample(struct named_frames *frames, const uint64_t *words, size_t count)
{
    bool is_named = false;
    frames->time = words[SAMPLE_TIME];
    frames->mode = words[SAMPLE_MODE] & PERF_RECORD_MISC_CPUMODE_MASK;
    frames->ip = words[SAMPLE_IP];
    frames->chain.count = 0;
    ARRAY_APPEND(frames->chain, words + SAMPLE_CHAIN, count - SAMPLE_CHAIN);
    ARRAY_EACH(word, frames->chain) {
        if (*word >= (uint64_t)PERF_CONTEXT_MAX)
            is_named = *word == CHAIN_NAMED;
        else if (is_named && !translate(frames, word))
            return false;
    }
    return frames->mode != MODE_NAMED || translate(frames, &frames->ip);
}

void named_frames_take(struct named_frames *frames, struct task_history *history,
                       struct modules *modules, const struct perf_event_header *record)
{
    const uint64_t *words = (const void *)record;
    size_t count = record->size / sizeof *words;
    if (record->type != RECORD_EVENT_UPDATE)
        return;
    if (count > NAME_TEXTS && words[UPDATE_TYPE] == UPDATE_NAME)
        take_name(frames, history, modules, words, count);
    else if (count >= SAMPLE_CHAIN && words[UPDATE_TYPE] == UPDATE_SAMPLE)
        frames->is_pending = take_sample(frames, words, count);
}

bool named_frames_apply(struct named_frames *frames, struct sample *sample)
{
    bool applies = frames->is_pending && frames->time == sample->time;
    frames->is_pending = false;
    if (applies) {
        sample->mode = frames->mode;
        sample->ip = frames->ip;
        sample->precise &= frames->mode != MODE_NAMED;
        sample->chain = frames->chain.items;
        sample->chain_length = frames->chain.count;
    }
    return applies;
}

void named_frames_free(struct named_frames *frames)
{
    TABLE_FREE(frames->words);
    ARRAY_FREE(frames->chain);
}
