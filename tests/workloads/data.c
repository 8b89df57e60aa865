/* Loops that each wait for one known piece of data.
 *
 * data NAME SECONDS runs the loop of that name. `orders` sums two fields that lie far apart, and
 * `tight` the same with the fields side by side; a third argument bounds their passes.
 * data faults FILE touches 1,000 pages of a global, 600 of the heap and 400 of a file.
 * data renew SECONDS touches the global's pages anew, again and again.
 * The other functions are for recordings that tests make up. */
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

enum { COUNT = 1 << 18, STEPS = 100000, PAGE = 4096 };

struct node {
    char name[128];
    struct node *next;
    long rest[8];
};

struct particle {
    double place[3];
    int kind;
    unsigned successor;
    char rest[96];
};

struct outer {
    long id;
    struct {
        char flags[16];
        struct link {
            long weight;
            struct outer *to;
        } link;
    } inner;
    char rest[88];
};

struct cell {
    long tag;
    union {
        float real;
        char letter;
        struct cell *other;
        void *anything;
    } as;
    char rest[112];
};

struct order {
    long price;
    char customer[504];
    long quantity;
    char address[120];
};

struct tight_order {
    long price, quantity;
    char customer[504], address[120];
};

struct slot {
    long key;
    unsigned successor;
    char rest[52];
} slots[COUNT];

long counters[8] __attribute__((aligned(64)));
char big_array[1000 * PAGE] __attribute__((aligned(PAGE)));
static unsigned successors[COUNT];
static volatile long sink;

/* One cycle through all, in an order that no prefetcher follows. */
static void shuffle(void)
{
    for (unsigned i = 0; i < COUNT; i++)
        successors[i] = (i * 1664525U + 1013904223U) % COUNT;
}

KEPT struct node *chase(struct node *node)
{
    for (int i = 0; i < STEPS; i++)
        node = node->next;
    return node;
}

KEPT unsigned walk_array(const struct particle *particles, unsigned at)
{
    for (int i = 0; i < STEPS; i++)
        at = particles[at].successor;
    return at;
}

static inline __attribute__((always_inline)) struct outer *follow(const struct outer *from)
{
    return from->inner.link.to;
}

/* No variable holds the pointer in between. */
KEPT struct outer *walk_nested(struct outer *outer)
{
    for (int i = 0; i < STEPS; i++)
        outer = follow(outer->inner.link.to->inner.link.to);
    return outer;
}

KEPT struct cell *walk_union(struct cell *cell)
{
    for (int i = 0; i < STEPS; i++)
        cell = cell->as.other->as.other;
    return cell;
}

KEPT unsigned walk_global(unsigned at)
{
    for (int i = 0; i < STEPS; i++)
        at = slots[at].successor;
    return at;
}

KEPT void *walk_untyped(void *at)
{
    for (int i = 0; i < STEPS; i++)
        at = *(void **)((char *)at + 128);
    return at;
}

KEPT long total_value(const struct order *orders)
{
    long total = 0;
    for (long i = 0, at = 0; i < COUNT; i++) {
        const struct order *order = &orders[at];
        long price = order->price;
        /* The product keeps the second load from starting before the first has ended. */
        at = order[price * sink].quantity;
        total += price;
    }
    return total;
}

KEPT long total_tight(const struct tight_order *orders)
{
    long total = 0;
    for (long i = 0, at = 0; i < COUNT; i++) {
        const struct tight_order *order = &orders[at];
        long price = order->price;
        at = order[price * sink].quantity;
        total += price;
    }
    return total;
}

KEPT void count_left(void)
{
    counters[0]++;
}

KEPT void count_right(void)
{
    counters[1]++;
}

KEPT long flip(unsigned long bits)
{
    long heads = 0;
    for (int i = 0; i < STEPS; i++) {
        bits = bits * 6364136223846793005UL + 1;
        if (bits >> 63) /* the coin */
            heads += sink / (long)(bits | 1);
    }
    return heads;
}

static int fault(const char *path)
{
    int file = open(path, O_RDWR | O_CREAT, 0600);
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    if (ftruncate(file, 400 * PAGE) != 0)
        return 1;
    volatile char *places[] = {
        big_array, malloc(600 * PAGE),
        mmap(NULL, 400 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0)};
    const int pages[] = {1000, 600, 400};
    for (int which = 0; which < 3; which++) {
        madvise((void *)((long)places[which] & -PAGE), (size_t)pages[which] * PAGE,
                MADV_NOHUGEPAGE);
        for (long i = 0; i < pages[which]; i++)
            places[which][i * PAGE] = 1;
    }
    return 0;
}

static void *link_up(const char *name)
{
    void *all = calloc(COUNT, sizeof(struct order));
    for (unsigned i = 0; i < COUNT; i++) {
        unsigned next = successors[i];
        if (strstr("chase untyped", name))
            ((struct node *)all)[i].next = (struct node *)all + next;
        else if (!strcmp(name, "array"))
            ((struct particle *)all)[i].successor = next;
        else if (!strcmp(name, "nested"))
            ((struct outer *)all)[i].inner.link.to = (struct outer *)all + next;
        else if (!strcmp(name, "union"))
            ((struct cell *)all)[i].as.other = (struct cell *)all + next;
        else if (!strcmp(name, "orders"))
            ((struct order *)all)[i].quantity = next;
        else if (!strcmp(name, "tight"))
            ((struct tight_order *)all)[i].quantity = next;
        else if (!strcmp(name, "global"))
            slots[i].successor = next;
    }
    return all;
}

static long pass(const char *name, void *all)
{
    static void *at;
    static unsigned index;
    at = at ? at : all;
    switch (*name) {
    case 'c':
        return (long)(at = chase(at));
    case 'a':
        return index = walk_array(all, index);
    case 'n':
        return (long)(at = walk_nested(at));
    case 'g':
        return index = walk_global(index);
    case 'o':
        return total_value(all);
    case 't':
        return total_tight(all);
    case 'f':
        return flip(++index);
    case 'r':
        memset(big_array, 1, sizeof big_array);
        return madvise(big_array, sizeof big_array, MADV_DONTNEED);
    default:
        return (long)(at = name[2] == 'i' ? walk_union(at) : walk_untyped(at));
    }
}

int main(int count, char **words)
{
    if (count < 3 || !strcmp(words[1], "faults"))
        return count < 3 || fault(words[2]);
    shuffle();
    void *all = link_up(words[1]);
    static volatile long result;
    puts("ready");
    fflush(stdout);
    double end = (double)clock() + strtod(words[2], NULL) * CLOCKS_PER_SEC;
    for (long left = count > 3 ? strtol(words[3], NULL, 10) : -1; left && (double)clock() < end;
         left--)
        result += pass(words[1], all);
    return 0;
}
