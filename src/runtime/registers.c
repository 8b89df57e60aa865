#include "runtime/registers.h"

#include "base/memory.h"

#if defined(__x86_64__)
static const uint8_t saved_at[] = {10, 5, 11, 12, 13, 14, 4, 19, 16, 9, 8, 7, 6, 3, 2, 1, 0};
#elif defined(__aarch64__)
static const uint8_t saved_at[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                   11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                   22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32};
#else
static const uint8_t saved_at[] = {0};
#endif

void registers_for_sample(const __u64 *saved, uint64_t *sampled)
{
    for (size_t i = 0; i < COUNT_OF(saved_at); i++)
        sampled[i] = saved[saved_at[i]];
}

void registers_as_saved(const uint64_t *sampled, __u64 *saved)
{
    for (size_t i = 0; i < COUNT_OF(saved_at); i++)
        saved[saved_at[i]] = sampled[i];
}
