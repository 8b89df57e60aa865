/* What the libFuzzer targets share. Each is one parser, and whatever consumes its result. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define FUZZ int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)

/* Aligned, and with a zero after it. The caller frees it. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
    char *text = memory_zeroed(size + 1, 1);
    array_copy(text, data, size);
    return text;
}

static inline int fuzz_file(const uint8_t *data, size_t size)
{
    int file = memfd_create("input", MFD_CLOEXEC);
    if (pwrite(file, data, size, 0) != (ssize_t)size)
        abort();
    return file;
}

static inline FILE *fuzz_sink(void)
{
    static FILE *sink;
    return sink ? sink : (sink = fopen("/dev/null", "we"));
}
