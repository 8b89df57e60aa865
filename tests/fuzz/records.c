/* Five words of layout, and then one record. */
#include "fuzz.h"

#include "perf/decode.h"

FUZZ
{
    uint64_t words[5];
    struct perf_event_header header;
    if (size < sizeof words + sizeof header || size > UINT16_MAX)
        return 0;
    memcpy(words, data, sizeof words);
    size -= sizeof words;
    AUTO_FREE struct perf_event_header *record =
        memcpy(memory_resize(NULL, size, 1), data + sizeof words, size);
    record->size = (uint16_t)size;
    const struct layout layout = {words[0], words[1],     words[2],    words[3],
                                  1,        words[4] & 1, words[4] & 2};
    struct sample sample;
    struct meta meta;
    decode_event_id(&layout, record);
    if (decode_meta(&layout, record, &meta))
        fputs(meta.text, fuzz_sink());
    if (!decode_sample(&layout, record, &sample))
        return 0;
    fwrite(sample.chain, sizeof *sample.chain, sample.chain_length, fuzz_sink());
    if (sample.registers)
        fwrite(sample.stack, 1, sample.stack_size, fuzz_sink());
    return 0;
}
