#include "roof/kernels.h"

/* The chains are independent, and more than the FMA units' latency times their number. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
/* clang-format off */
/* Written out, as compilers keep an array in memory where they do not unroll its loop. */
#define FOUR(step, first) step(first) step(first + 1) step(first + 2) step(first + 3)
#define EACH_CHAIN(step) FOUR(step, 0) FOUR(step, 4) FOUR(step, 8)
#define START(chain) chains[chain] = scale + (double)(chain);
#define ADVANCE(chain) chains[chain] = chains[chain] * scale + scale;
#define COLLECT(chain) scale += chains[chain];
#define TRIAD(at) to[at] = scaled[at] * 3.0 + added[at];

#define DEFINE_KERNELS(id, label, lanes, attributes)                                               \
    typedef double id##_vector __attribute__((vector_size(8 * (lanes)), may_alias));               \
    attributes static double id##_multiply_add(size_t rounds, double factor)                       \
    {                                                                                              \
        id##_vector chains[KERNEL_CHAINS];                                                         \
        id##_vector scale = (id##_vector){0} + factor;                                             \
        EACH_CHAIN(START)                                                                          \
        while (rounds--) {                                                                         \
            EACH_CHAIN(ADVANCE)                                                                    \
        }                                                                                          \
        EACH_CHAIN(COLLECT)                                                                        \
        double sum = 0;                                                                            \
        for (int lane = 0; lane < (lanes); lane++)                                                 \
            sum += scale[lane];                                                                    \
        return sum;                                                                                \
    }                                                                                              \
    attributes static void id##_triad(double *a, const double *b, const double *c, size_t count,   \
                                      size_t rounds)                                               \
    {                                                                                              \
        while (rounds--) {                                                                         \
            for (size_t i = 0; i < count; i += (size_t)4 * (lanes)) {                              \
                id##_vector *to = (id##_vector *)(a + i);                                          \
                const id##_vector *scaled = (const id##_vector *)(b + i);                          \
                const id##_vector *added = (const id##_vector *)(c + i);                           \
                FOUR(TRIAD, 0)                                                                     \
            }                                                                                      \
            __asm__ volatile("" ::: "memory"); /* or one round would do for all */                 \
        }                                                                                          \
    }                                                                                              \
    static const struct kernels id = {label, lanes, id##_multiply_add, id##_triad};

#if defined(__x86_64__)
DEFINE_KERNELS(avx512, "AVX-512 FMA", 8, __attribute__((target("avx512f,fma"))))
DEFINE_KERNELS(avx_fma, "AVX FMA", 4, __attribute__((target("avx,fma"))))
DEFINE_KERNELS(avx, "AVX", 4, __attribute__((target("avx"))))
#endif
DEFINE_KERNELS(narrow, "128-bit", 2, )
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */

const struct kernels *kernels_choose(void)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f"))
        return &avx512;
    if (__builtin_cpu_supports("avx"))
        return __builtin_cpu_supports("fma") ? &avx_fma : &avx;
#endif
    return &narrow;
}
