/* Copies some of a file's debug sections into a new ELF file, and unpacks them on the way, a block
 * at a time. Nothing in the file is trusted. Any thread. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

#include "base/array.h"

enum packing { PACKING_NONE, PACKING_ZLIB, PACKING_ZSTD };

struct packed_section {
    char name[32];
    enum packing packing;
    uint64_t offset, size; /* of the stored bytes */
    uint64_t unpacked_size;
};

struct packed_sections {
    int file; /* not owned */
    GElf_Ehdr header;
    ARRAY(struct packed_section) list;
    uint64_t unpacked_bytes;
    bool any_compressed; /* of all its debug sections, wanted or not */
};

/* `names` is a comma-separated list, such as "info,line". On failure too, the caller frees them. */
bool packed_sections_find(struct packed_sections *sections, int file, const char *names);
/* Into an empty file. False with errno set. */
bool packed_sections_unpack(const struct packed_sections *sections, int copy);
void packed_sections_free(struct packed_sections *sections);
