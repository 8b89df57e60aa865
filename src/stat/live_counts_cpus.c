#include "stat/live_counts_cpus.h"

#include <ctype.h>

#include "base/text.h"

/* The columns of /proc/stat. */
enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, STEAL, TIME_COLUMNS };

static void set_time(struct count_tally *tally, uint64_t ticks, uint64_t before, uint64_t all,
                     uint64_t elapsed_ns)
{
    double share = all && ticks > before ? fmin((double)(ticks - before) / (double)all, 1) : 0;
    *tally = (struct count_tally){.scaled = share * (double)elapsed_ns, .measured = true};
}

static void take_times(struct live_cpu *cpu, char *numbers, uint64_t elapsed_ns)
{
    uint64_t times[TIME_COLUMNS];
    for (size_t i = 0; i < TIME_COLUMNS; i++)
        times[i] = strtoull(numbers, &numbers, 10);
    uint64_t kernel = times[SYSTEM] + times[IRQ] + times[SOFTIRQ];
    uint64_t busy = times[USER] + times[NICE] + kernel;
    uint64_t all = busy + times[IDLE] + times[IOWAIT] + times[STEAL];
    uint64_t passed = all - MIN(cpu->all_ticks, all);
    set_time(&cpu->tallies[SLOT_CLOCK], busy, cpu->busy_ticks, passed, elapsed_ns);
    set_time(&cpu->tallies[SLOT_KERNEL], kernel, cpu->kernel_ticks, passed, elapsed_ns);
    cpu->busy_ticks = busy;
    cpu->kernel_ticks = kernel;
    cpu->all_ticks = all;
}

/* A CPU's clock event runs while it is idle too, so it cannot tell this. */
static void read_times(struct live_counts *live, uint64_t elapsed_ns)
{
    AUTO_FCLOSE FILE *file = fopen("/proc/stat", "re");
    size_t next = 0;
    for (char line[512]; file && fgets(line, sizeof line, file) && text_starts_with(line, "cpu");) {
        char *numbers = line;
        long number = isdigit((unsigned char)line[3]) ? strtol(line + 3, &numbers, 10) : -1;
        while (next < live->cpus.count && live->cpus.items[next].place.cpu < number)
            next++;
        if (next < live->cpus.count && live->cpus.items[next].place.cpu == number)
            take_times(&live->cpus.items[next], numbers, elapsed_ns);
    }
}

void live_cpus_open(struct live_counts *live)
{
    CLEANUP(machine_free) struct machine machine;
    machine_load(&machine, "/sys");
    ARRAY_EACH(place, machine.cpus) {
        struct error error;
        if (!target_covers_cpu(live->request.target, place->cpu))
            continue;
        ARRAY_EXTEND(live->cpus, live->cpus.count + 1);
        struct live_cpu *cpu = &ARRAY_LAST(live->cpus);
        cpu->place = *place;
        if (counters_open(&cpu->set, &live->plan, (struct placement){.cpu = place->cpu}, &error))
            counters_enable(&cpu->set, true);
        else
            notes_set(live->request.notes, "refused", "CPU %d: %s", place->cpu, error.cause);
    }
    /* The first CPUs have counted while the others were opened, which is no part of a tick. */
    live_cpus_read(live, 0);
    ARRAY_EACH(cpu, live->cpus)
        memset(cpu->tallies, 0, sizeof cpu->tallies);
}

void live_cpus_read(struct live_counts *live, uint64_t elapsed_ns)
{
    ARRAY_EACH(cpu, live->cpus) {
        memset(cpu->tallies, 0, sizeof cpu->tallies);
        counters_read(&cpu->set, cpu->tallies);
        cpu->tallies[SLOT_CLOCK] = (struct count_tally){0};
    }
    read_times(live, elapsed_ns);
}

void live_cpus_close(struct live_counts *live)
{
    ARRAY_EACH(cpu, live->cpus)
        counters_close(&cpu->set);
    ARRAY_FREE(live->cpus);
}
