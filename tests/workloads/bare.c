/* Hand-written functions with no unwind rules, called from code that keeps frame pointers:
 * bare SECONDS */
#include <stdlib.h>

#include "work.h"

#define FUNCTION(name, body)                                                                       \
    ".text\n.type " #name ", %function\n" #name ":\n" body ".size " #name ", . - " #name "\n"

#ifdef __x86_64__
/* A loop that crosses a cache line is slower than the others. */
#define LOOP ".p2align 4\n1: imul %rax, %rax\ndec %rdi\njnz 1b\n"
__asm__(FUNCTION(frameless, LOOP "ret\n")
            FUNCTION(pushing, "push %rbx\npush %rbp\nsub $24, %rsp\nxor %ebp, %ebp\n" LOOP
                              "add $24, %rsp\npop %rbp\npop %rbx\nret\n")
                FUNCTION(framed, "push %rbp\nmov %rsp, %rbp\n" LOOP "pop %rbp\nret\n")
                    FUNCTION(odd, "mov %rsp, %rdx\npush $0\nand $-64, %rsp\n" LOOP
                                  "mov %rdx, %rsp\nret\n"));
#else
#define LOOP "1: mul x1, x1, x1\nsubs x0, x0, #1\nb.ne 1b\n"
__asm__(FUNCTION(frameless, LOOP "ret\n")
            FUNCTION(pushing, "sub sp, sp, #32\n" LOOP "add sp, sp, #32\nret\n")
                FUNCTION(framed, "stp x29, x30, [sp, #-16]!\nmov x29, sp\n" LOOP
                                 "ldp x29, x30, [sp], #16\nret\n")
                    FUNCTION(odd, "mov x2, x30\nmov x30, #0\n" LOOP "ret x2\n"));
#endif

void frameless(long rounds), pushing(long rounds), framed(long rounds), odd(long rounds);

__attribute__((noinline)) void direct_caller(double seconds)
{
    for (uint64_t state = 1; seconds_on(CLOCK_PROCESS_CPUTIME_ID) < seconds;) {
        /* Rounds of one length can fall into step with the samples. */
        long rounds = 50000 + (long)(next_random(&state) % 100000);
        frameless(rounds);
        pushing(rounds);
        framed(rounds);
        odd(rounds);
    }
}

int main(int argc, char **argv)
{
    direct_caller(argc > 1 ? strtod(argv[1], NULL) : 1);
    return 0;
}
