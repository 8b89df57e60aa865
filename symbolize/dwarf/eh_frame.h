/* A file's .eh_frame, opened so that it takes memory only for the functions that are asked about.
 * One thread opens it, and may then hand it to another. */
#pragma once

#include <elfutils/libdw.h>

/* A zeroed one is closed. */
struct eh_frame {
    Dwarf_CFI *rules; /* NULL if the file has none */
    Elf *view;
    void *mapping;
    size_t mapping_bytes;
};

/* `elf` is that of `file`, and outlives the result. */
void eh_frame_open(struct eh_frame *opened, int file, Elf *elf);
void eh_frame_close(struct eh_frame *opened);
