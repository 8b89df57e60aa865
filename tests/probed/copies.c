/* copies text: moves its code into anonymous memory, as for huge pages, and calls `work`.
 * copies function: runs a copy of `template`.
 * copies stay: only calls `work`.
 * Each then calls `work` once for each byte of its input. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define KEPT __attribute__((noipa))

enum { PAGE = 4096 };

extern char __start_moved[];

__asm__(".pushsection moved, \"ax\"\n.balign 4096\nint3\n.popsection");

static KEPT __attribute__((section("moved"))) long work(long number)
{
    return number + 1;
}

static KEPT long template(long number)
{
    return number * 3;
}

static void *copy_of(const void *code, size_t size)
{
    void *copy = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, code, size);
    mprotect(copy, PAGE, PROT_READ | PROT_EXEC);
    return copy;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    long sum = 0;
    if (strcmp(mode, "text") == 0)
        mremap(copy_of(__start_moved, PAGE), PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED,
               __start_moved);
    if (strcmp(mode, "function") == 0)
        sum = ((long (*)(long))copy_of((const void *)template, 32))(1);
    puts("ready");
    for (fflush(stdout); getchar() != EOF; fflush(stdout))
        printf("%ld\n", sum = work(sum));
    return 0;
}
