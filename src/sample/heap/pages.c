#include "sample/heap/pages.h"

#include <math.h>
#include <unistd.h>

#include "base/index.h"

/* A window is what one huge page would cover. */
enum { WINDOW_PAGES = 512, YOUNG_CHECKS = 4 };

/* The bits of an entry in pagemap. */
enum { IS_EXCLUSIVE = 56, IS_OF_FILE = 61, IS_SWAPPED, IS_PRESENT };

/* Chance explains so much more growth than the samples stand for, and no more. */
#define MOST_STRETCH 1.5

static uint64_t page_bytes(void)
{
    return (uint64_t)getpagesize();
}

static uint64_t window_bytes(void)
{
    return WINDOW_PAGES * page_bytes();
}

void pages_add(struct pages *pages, uint64_t address, uint64_t faults, uint64_t time_ns,
               uint64_t toucher, uint64_t instruction)
{
    ARRAY_PUSH(pages->list,
               (struct sampled_page){address & -page_bytes(), time_ns, toucher, instruction,
                                     .most_bytes = (float)(faults * page_bytes()),
                                     .span = (uint32_t)page_bytes()});
}

static bool is_young(const struct sampled_page *page)
{
    return page->age < YOUNG_CHECKS && !page->is_adrift;
}

static double claim_of(const struct sampled_page *page)
{
    return is_young(page) ? page->most_bytes : page->bytes;
}

static int by_address(const void *left, const void *right)
{
    const struct sampled_page *one = left;
    const struct sampled_page *other = right;
    return one->address != other->address ? COMPARE(one->address, other->address)
                                          : COMPARE(one->born_ns, other->born_ns);
}

static bool has_bit(uint64_t entry, unsigned bit)
{
    return entry >> bit & 1;
}

static bool is_private_memory(uint64_t entry)
{
    return (has_bit(entry, IS_PRESENT) || has_bit(entry, IS_SWAPPED)) &&
           !has_bit(entry, IS_OF_FILE);
}

/* A page that was only read is the shared one of zeros. An older one may be shared with a fork. */
static bool has_stayed(const struct sampled_page *page, uint64_t entry)
{
    return is_private_memory(entry) &&
           (page->age || has_bit(entry, IS_EXCLUSIVE) || has_bit(entry, IS_SWAPPED));
}

struct window {
    struct sampled_page *first, *end;
    size_t present; /* pages */
};

/* Addresses that are mapped and unmapped again and again gather more samples than they have room
 * for. And a full window with one new fault may be one huge page. */
static void fit_to_window(struct window window)
{
    enum { FEWEST_TO_JUDGE = 3 };
    double room = (double)(window.present * page_bytes());
    double claimed = 0;
    size_t young = 0;
    size_t all = 0;
    for (const struct sampled_page *page = window.first; page < window.end; page++) {
        young += is_young(page);
        all += !page->is_adrift;
        claimed += is_young(page) ? page->most_bytes : 0;
    }
    for (struct sampled_page *page = window.first; page < window.end; page++) {
        page->may_be_huge = is_young(page) && all == 1 && window.present == WINDOW_PAGES;
        if (is_young(page) && young >= FEWEST_TO_JUDGE && claimed > room)
            page->most_bytes *= (float)(room / claimed);
    }
}

static void mark_gone(struct sampled_page *page)
{
    page->was_never_seen = !page->age;
    page->age = 0; /* among those adrift, it marks the new ones */
    page->is_adrift = true;
}

static void check_window(struct window window, int pagemap)
{
    uint64_t entries[WINDOW_PAGES];
    uint64_t first_page = window.first->address / window_bytes() * WINDOW_PAGES;
    if (pread(pagemap, entries, sizeof entries, (off_t)(first_page * sizeof *entries)) !=
        sizeof entries)
        return;
    for (size_t i = 0; i < WINDOW_PAGES; i++)
        window.present += is_private_memory(entries[i]);
    for (struct sampled_page *page = window.first; page < window.end; page++) {
        bool is_replaced = page + 1 < window.end && page[1].address == page->address;
        if (!page->is_adrift &&
            (is_replaced || !has_stayed(page, entries[page->address / page_bytes() - first_page])))
            mark_gone(page);
    }
    fit_to_window(window);
}

/* A page that was gone at its first check has been given back, unless older ones went with it. */
static void settle_unseen(struct pages *pages)
{
    bool may_have_moved = false;
    ARRAY_EACH(page, pages->list)
        may_have_moved |= page->is_adrift && !page->age && !page->was_never_seen;
    ARRAY_EACH(page, pages->list) {
        if (page->is_adrift && !page->age && page->was_never_seen)
            page->bytes = may_have_moved ? page->most_bytes : 0;
    }
}

double pages_check(struct pages *pages, int pagemap)
{
    double claimed = 0;
    ARRAY_SORT(pages->list, by_address);
    for (size_t first = 0, end = 0; pagemap >= 0 && first < pages->list.count; first = end) {
        struct sampled_page *items = pages->list.items;
        while (end < pages->list.count &&
               items[end].address / window_bytes() == items[first].address / window_bytes())
            end++;
        check_window((struct window){items + first, items + end, 0}, pagemap);
    }
    settle_unseen(pages);
    ARRAY_EACH(page, pages->list)
        claimed += page->is_adrift ? 0 : claim_of(page);
    return claimed;
}

struct sums {
    double old, young, adrift, newly_adrift;
    double huge; /* what more the young ones would stand for, if they are */
};

static double huge_bytes_of(const struct sampled_page *page)
{
    return page->may_be_huge && page->span < window_bytes()
               ? page->most_bytes * (WINDOW_PAGES - 1.0)
               : 0;
}

static struct sums add_up(const struct pages *pages)
{
    struct sums sums = {0};
    ARRAY_EACH(page, pages->list) {
        *(page->is_adrift  ? (page->age ? &sums.adrift : &sums.newly_adrift)
          : is_young(page) ? &sums.young
                           : &sums.old) += claim_of(page);
        sums.huge += huge_bytes_of(page);
    }
    return sums;
}

static double part_of(double room, double claimed, double most)
{
    return claimed > 0 ? fmin(fmax(room, 0) / claimed, most) : 0;
}

/* They are huge if the process has grown by far more than small pages would explain. */
static void find_huge_pages(struct pages *pages, double growth_bytes)
{
    struct sums sums = add_up(pages);
    double surplus = growth_bytes - sums.old - sums.young - sums.adrift - sums.newly_adrift;
    if (sums.huge <= 0 || surplus < fmax(sums.huge / 4, (double)window_bytes() / 2))
        return;
    ARRAY_EACH(page, pages->list) {
        if (huge_bytes_of(page) > 0) {
            page->most_bytes *= WINDOW_PAGES;
            page->span = (uint32_t)window_bytes();
            page->address &= -window_bytes();
        }
    }
}

double pages_weigh(struct pages *pages, double growth_bytes)
{
    find_huge_pages(pages, growth_bytes);
    struct sums sums = add_up(pages);
    double old = part_of(growth_bytes, sums.old, 1);
    double left = growth_bytes - old * sums.old;
    double unexplained = fmax(left - sums.young, 0);
    bool have_moved = unexplained - pages->unexplained_bytes > sums.newly_adrift / 2;
    double adrift = part_of(unexplained, sums.adrift + (have_moved ? sums.newly_adrift : 0), 1);
    left -= adrift * (sums.adrift + (have_moved ? sums.newly_adrift : 0));
    double young = part_of(left, sums.young, MOST_STRETCH);
    double weighed = 0;
    size_t kept = 0;
    pages->unexplained_bytes = unexplained;
    ARRAY_EACH(page, pages->list) {
        page->bytes = claim_of(page) * (page->is_adrift  ? (page->age || have_moved ? adrift : 0)
                                        : is_young(page) ? young
                                                         : old);
        weighed += page->bytes;
        bool stays = page->bytes >= 1 || is_young(page) || (page->is_evidence && !page->is_adrift);
        page->age = (uint8_t)MIN(page->age + 1, YOUNG_CHECKS);
        if (stays)
            pages->list.items[kept++] = *page;
    }
    pages->list.count = kept;
    return weighed;
}

/* Light ones pool their bytes with the next of the same stack, so no stack's sum changes by much.
 */
static void raise_least_bytes(struct pages *pages, bool keeps_evidence)
{
    size_t kept = 0;
    double pooled = 0;
    ARRAY_EACH(page, pages->list) {
        if (!is_young(page) && page->bytes < pages->least_bytes) {
            pooled += page->bytes;
            page->bytes = pooled >= pages->least_bytes / 2 ? pages->least_bytes : 0;
            pooled -= page->bytes;
        }
        if (is_young(page) || page->bytes > 0 || (keeps_evidence && page->is_evidence))
            pages->list.items[kept++] = *page;
    }
    pages->list.count = kept;
}

static int by_toucher(const void *left, const void *right)
{
    const struct sampled_page *one = left;
    const struct sampled_page *other = right;
    return one->toucher != other->toucher ? COMPARE(one->toucher, other->toucher)
                                          : COMPARE(hash_mix(one->address, one->born_ns),
                                                    hash_mix(other->address, other->born_ns));
}

void pages_thin(struct pages *pages, size_t most)
{
    size_t old = 0;
    size_t evidence = 0;
    double bytes = 0;
    ARRAY_EACH(page, pages->list) {
        old += !is_young(page);
        evidence += page->is_evidence;
        bytes += page->bytes;
    }
    if (old <= most)
        return;
    pages->least_bytes = 2 * bytes / (double)most;
    ARRAY_SORT(pages->list, by_toucher);
    raise_least_bytes(pages, evidence < most / 4);
    ARRAY_SORT(pages->list, by_address);
}

void pages_free(struct pages *pages)
{
    ARRAY_FREE(pages->list);
}
