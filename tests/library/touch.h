/* Work with a known number of page faults. */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

static __attribute__((noinline)) void touch(long pages)
{
    long size = getpagesize();
    char *memory = mmap(NULL, pages * size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, pages * size, MADV_NOHUGEPAGE);
    for (long i = 0; i < pages; i++)
        ((volatile char *)memory)[i * size] = 1;
    munmap(memory, pages * size);
}
