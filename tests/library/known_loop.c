/* For Fortran, whose compiler would choose the instructions. */
#include "touch.h"

/* Each round is one page fault. On arm64, it is 2000 instructions besides. */
void known_loop_(const int *rounds)
{
    touch(*rounds);
#ifdef __aarch64__
    long left = *rounds * 1000L;
    __asm__ volatile("1: subs %0, %0, 1\n b.ne 1b" : "+r"(left) : : "cc");
#endif
}
