#include "roof/kernels.h"

#include <sys/auxv.h>

/* Enough independent sums to cover the latency of every pipe. */
#define EACH_SUM ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13\n"
#define EACH_STEP ".irp n, 0,1,2,3\n"

__attribute__((unused)) static const double factor = TRIAD_FACTOR;

#if defined(__x86_64__)

enum { SUMS = 14 };

#define VECTORS                                                                                    \
    "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10",       \
        "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"

/* clang-format off */
#define DEFINE_KERNELS(name, width, start, operation, load_factor, step, end)                      \
    static void multiply_add_##name(uint64_t rounds)                                               \
    {                                                                                              \
        __asm__ volatile(start ".p2align 6\n1:\n" EACH_SUM operation ".endr\n"                     \
                         "dec %0\n jnz 1b\n" end : "+r"(rounds) : : VECTORS, "cc");                \
    }                                                                                              \
    static void triad_##name(double *sum, const double *left, const double *right, size_t bytes)   \
    {                                                                                              \
        size_t at = 0;                                                                             \
        __asm__ volatile(start load_factor ".p2align 6\n1:\n" EACH_STEP step ".endr\n"             \
                         "add $4*" #width ", %0\n cmp %4, %0\n jb 1b\n" end                        \
                         : "+r"(at) : "r"(sum), "r"(left), "r"(right), "r"(bytes), "m"(factor)     \
                         : VECTORS, "cc", "memory");                                               \
    }

#define DEFINE_FUSED(name, vector, width)                                                          \
    DEFINE_KERNELS(name, width, "vzeroall\n",                                                      \
                   "vfmadd213pd %%" vector "15, %%" vector "14, %%" vector "\\n\n",                \
                   "vbroadcastsd %5, %%" vector "15\n",                                            \
                   "vmovapd \\n*" #width "(%2,%0), %%" vector "\\n\n"                              \
                   "vfmadd213pd \\n*" #width "(%3,%0), %%" vector "15, %%" vector "\\n\n"          \
                   "vmovapd %%" vector "\\n, \\n*" #width "(%1,%0)\n",                             \
                   "vzeroupper\n")

DEFINE_FUSED(avx512, "zmm", 64)
DEFINE_FUSED(fma, "ymm", 32)

/* With no fused operation, half of the sums multiply and half add. */
DEFINE_KERNELS(avx, 32, "vzeroall\n",
               ".if \\n & 1\n vmulpd %%ymm15, %%ymm\\n, %%ymm\\n\n"
               ".else\n vaddpd %%ymm15, %%ymm\\n, %%ymm\\n\n .endif\n",
               "vbroadcastsd %5, %%ymm15\n",
               "vmulpd \\n*32(%2,%0), %%ymm15, %%ymm\\n\n"
               "vaddpd \\n*32(%3,%0), %%ymm\\n, %%ymm\\n\n vmovapd %%ymm\\n, \\n*32(%1,%0)\n",
               "vzeroupper\n")
DEFINE_KERNELS(sse2, 16, "xorpd %%xmm15, %%xmm15\n" EACH_SUM "xorpd %%xmm\\n, %%xmm\\n\n .endr\n",
               ".if \\n & 1\n mulpd %%xmm15, %%xmm\\n\n .else\n addpd %%xmm15, %%xmm\\n\n .endif\n",
               "movsd %5, %%xmm15\n unpcklpd %%xmm15, %%xmm15\n",
               "movapd \\n*16(%2,%0), %%xmm\\n\n mulpd %%xmm15, %%xmm\\n\n"
               "addpd \\n*16(%3,%0), %%xmm\\n\n movapd %%xmm\\n, \\n*16(%1,%0)\n", "")
/* clang-format on */

struct kernels kernels_choose(void)
{
    if (__builtin_cpu_supports("avx512f"))
        return (struct kernels){"AVX-512 FMA", SUMS * 16, multiply_add_avx512, triad_avx512};
    if (__builtin_cpu_supports("fma"))
        return (struct kernels){"AVX FMA", SUMS * 8, multiply_add_fma, triad_fma};
    if (__builtin_cpu_supports("avx"))
        return (struct kernels){"AVX", SUMS * 4, multiply_add_avx, triad_avx};
    return (struct kernels){"SSE2", SUMS * 2, multiply_add_sse2, triad_sse2};
}

#elif defined(__aarch64__)

enum { SUMS = 22, HAS_SVE = 1 << 22 };

/* Four pipes need more sums. v8 to v15 belong to the caller. */
#define EACH_ARM_SUM ".irp n, 0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29\n"
#define ZERO_VECTORS "movi v31.2d, #0\n" EACH_ARM_SUM "movi v\\n\\().2d, #0\n .endr\n"
#define VECTORS                                                                                    \
    "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v16", "v17", "v18", "v19", "v20", "v21",      \
        "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31"
#define WITH_SVE ".arch_extension sve\n"

/* clang-format off */
static void multiply_add_neon(uint64_t rounds)
{
    __asm__ volatile(ZERO_VECTORS "1:\n" EACH_ARM_SUM "fmla v\\n\\().2d, v31.2d, v31.2d\n .endr\n"
                     "subs %0, %0, #1\n b.ne 1b\n" : "+r"(rounds) : : VECTORS, "cc");
}

static void triad_neon(double *sum, const double *left, const double *right, size_t bytes)
{
    __asm__ volatile("ld1r {v31.2d}, [%4]\n 1:\n" EACH_STEP
                     "ldp q0, q1, [%1, #\\n*32]\n ldp q2, q3, [%2, #\\n*32]\n"
                     "fmla v2.2d, v0.2d, v31.2d\n fmla v3.2d, v1.2d, v31.2d\n"
                     "stp q2, q3, [%0, #\\n*32]\n .endr\n"
                     "add %0, %0, #128\n add %1, %1, #128\n add %2, %2, #128\n"
                     "subs %3, %3, #128\n b.ne 1b\n"
                     : "+r"(sum), "+r"(left), "+r"(right), "+r"(bytes) : "r"(&factor)
                     : VECTORS, "cc", "memory");
}

static void multiply_add_sve(uint64_t rounds)
{
    __asm__ volatile(WITH_SVE ZERO_VECTORS "ptrue p0.d\n 1:\n" EACH_ARM_SUM
                     "fmla z\\n\\().d, p0/m, z31.d, z31.d\n .endr\n"
                     "subs %0, %0, #1\n b.ne 1b\n" : "+r"(rounds) : : VECTORS, "cc");
}

static void triad_sve(double *sum, const double *left, const double *right, size_t bytes)
{
    __asm__ volatile(WITH_SVE "ptrue p0.d\n ld1rd z31.d, p0/z, [%4]\n 1:\n" EACH_STEP
                     "ld1d z0.d, p0/z, [%1, #\\n, mul vl]\n ld1d z1.d, p0/z, [%2, #\\n, mul vl]\n"
                     "fmla z1.d, p0/m, z0.d, z31.d\n st1d z1.d, p0, [%0, #\\n, mul vl]\n .endr\n"
                     "addvl %0, %0, #4\n addvl %1, %1, #4\n addvl %2, %2, #4\n addvl %3, %3, #-4\n"
                     "cbnz %3, 1b\n"
                     : "+r"(sum), "+r"(left), "+r"(right), "+r"(bytes) : "r"(&factor)
                     : VECTORS, "cc", "memory");
}
/* clang-format on */

struct kernels kernels_choose(void)
{
    uint64_t bytes = 0;
    if (getauxval(AT_HWCAP) & HAS_SVE)
        __asm__ volatile(WITH_SVE "rdvl %0, #1" : "=r"(bytes));
    if (bytes > 16 && TRIAD_BLOCK_BYTES % (4 * bytes) == 0)
        return (struct kernels){"SVE", SUMS * (unsigned)bytes / 4, multiply_add_sve, triad_sve};
    return (struct kernels){"NEON", SUMS * 4, multiply_add_neon, triad_neon};
}

#else

struct kernels kernels_choose(void)
{
    return (struct kernels){0};
}

#endif
