#include "count/user_read.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"

#if defined(__x86_64__)

static bool read_register(uint32_t index, uint64_t *value)
{
    enum { TOP_DOWN_FRACTIONS = 1 << 29 }; /* which only the kernel turns into counts */
    if (index & TOP_DOWN_FRACTIONS)
        return false;
    *value = __builtin_ia32_rdpmc((int)index);
    return true;
}

static uint64_t read_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

#elif defined(__aarch64__)

/* clang-format off */
#define READ(number, name) case number: __asm__ volatile("mrs %0, " name : "=r"(*value)); return true;
#define ONE(number) READ(number, "pmevcntr" #number "_el0")
#define TEN(tens) ONE(tens##0) ONE(tens##1) ONE(tens##2) ONE(tens##3) ONE(tens##4) \
    ONE(tens##5) ONE(tens##6) ONE(tens##7) ONE(tens##8) ONE(tens##9)

static bool read_register(uint32_t index, uint64_t *value)
{
    switch (index) {
    TEN() TEN(1) TEN(2) ONE(30) READ(31, "pmccntr_el0")
    default: return false;
    }
}
/* clang-format on */

static uint64_t read_ticks(void)
{
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

#else

static bool read_register(uint32_t index, uint64_t *value)
{
    *value = index;
    return false;
}

static uint64_t read_ticks(void)
{
    return 0;
}

#endif

void user_read_request(struct perf_event_attr *attr)
{
    (void)attr;
#if defined(__aarch64__)
    if (file_read_number(0, "/proc/sys/kernel/perf_user_access") == 1)
        attr->config1 |= 2; /* the format term "rdpmc" */
#endif
}

struct perf_event_mmap_page *user_read_map(int descriptor)
{
    struct perf_event_mmap_page *page =
        mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, descriptor, 0);
    if (page == MAP_FAILED)
        return NULL;
    if (page->cap_user_rdpmc)
        return page;
    user_read_unmap(page);
    return NULL;
}

void user_read_unmap(struct perf_event_mmap_page *page)
{
    if (page)
        munmap(page, (size_t)getpagesize());
}

/* Since the kernel wrote the page. */
static uint64_t age_ns(const volatile struct perf_event_mmap_page *page)
{
    uint64_t ticks = read_ticks();
    if (page->cap_user_time_short)
        ticks = page->time_cycles + ((ticks - page->time_cycles) & page->time_mask);
    return page->time_offset + (uint64_t)((__uint128_t)ticks * page->time_mult >> page->time_shift);
}

bool user_read(const volatile struct perf_event_mmap_page *page, struct reading *reading)
{
    struct reading now;
    uint32_t version;
    do {
        version = page->lock; /* which the kernel changes, on this CPU, when it writes the page */
        atomic_signal_fence(memory_order_seq_cst);
        uint32_t index = page->index;
        unsigned unused_bits = (64U - page->pmc_width) % 64;
        uint64_t raw;
        now = (struct reading){(uint64_t)page->offset, page->time_enabled, page->time_running};
        bool needs_times = now.enabled_ns != now.running_ns;
        if (!index || !page->cap_user_rdpmc || (needs_times && !page->cap_user_time) ||
            !read_register(index - 1, &raw))
            return false;
        uint64_t passed_ns = page->cap_user_time ? age_ns(page) : 0;
        now.value += (uint64_t)((int64_t)(raw << unused_bits) >> unused_bits);
        now.enabled_ns += passed_ns;
        now.running_ns += passed_ns;
        atomic_signal_fence(memory_order_seq_cst);
    } while (page->lock != version);
    *reading = (struct reading){now.value, MAX(now.enabled_ns, reading->enabled_ns),
                                MAX(now.running_ns, reading->running_ns)};
    return true;
}
