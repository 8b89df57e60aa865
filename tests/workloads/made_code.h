/* A function that is in no file, as a JIT compiler would make it. */
#pragma once

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

typedef void made_function(long rounds, void (*then)(void));

/* Keeps a frame pointer, counts its first argument down, and calls its second. */
#ifdef __x86_64__
static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf,
                                     0x75, 0xfb, 0xff, 0xd6, 0x5d, 0xc3};
#else
static const uint32_t code[] = {0xa9bf7bfd, 0x910003fd, 0xf1000400, 0x54ffffe1,
                                0xd63f0020, 0xa8c17bfd, 0xd65f03c0};
#endif

/* `where` may be NULL. */
static inline char *make_code(void *where)
{
    char *page =
        mmap(where, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, page + sizeof code);
    return page;
}
