#include "mpi/ranks.h"

#include "base/text.h"

/* Until the end, `mean` is the sum. */
static void add_to_spread(struct counts *sum, const char *name, double value, double rank)
{
    if (isnan(value))
        return;
    ARRAY_EACH(spread, sum->job.spreads) {
        if (!text_equal(spread->name, name))
            continue;
        spread->minimum_rank = value < spread->minimum ? rank : spread->minimum_rank;
        spread->maximum_rank = value > spread->maximum ? rank : spread->maximum_rank;
        spread->minimum = fmin(spread->minimum, value);
        spread->maximum = fmax(spread->maximum, value);
        spread->mean += value;
        spread->ranks++;
        return;
    }
    ARRAY_PUSH(sum->job.spreads, (struct rank_spread){"", value, value, value, rank, rank, 1});
    text_copy(ARRAY_LAST(sum->job.spreads).name, EVENT_NAME_SIZE, name);
}

static void add_known(double *sum, double value)
{
    if (!isnan(value))
        *sum = isnan(*sum) ? value : *sum + value;
}

static size_t place_of_event(struct counts *sum, const struct counts *rank, size_t event)
{
    const struct counts_event *own = &rank->events.items[event];
    size_t twins = 0; /* an event may be listed twice */
    for (size_t i = 0; i < event; i++)
        twins += text_equal(rank->events.items[i].name, own->name);
    for (size_t i = 0; i < sum->events.count; i++)
        if (text_equal(sum->events.items[i].name, own->name) && !twins--)
            return i;
    if (sum->events.count == MAX_EVENTS)
        return MAX_EVENTS;
    ARRAY_PUSH(sum->events, *own);
    sum->totals[sum->events.count - 1] = (struct count){NAN, NAN, NAN, NAN, false};
    return sum->events.count - 1;
}

static void add_events(struct rank_merger *merger, const struct counts *rank, uint64_t host,
                       size_t *places)
{
    struct counts *sum = &merger->sum;
    for (size_t i = 0; i < rank->events.count; i++) {
        const struct count *count = &rank->totals[i];
        size_t place = places[i] = place_of_event(sum, rank, i);
        double value = count->value;
        if (place == MAX_EVENTS || isnan(value))
            continue;
        struct counts_event *event = &sum->events.items[place];
        event->reason[0] = '\0';
        if (event->per_node) {
            uint64_t key = host * MAX_EVENTS + place;
            uint32_t id = TABLE_INTERN(merger->node_values, &key);
            value = fmax(value - merger->node_values.items[id].value, 0);
            merger->node_values.items[id].value += value;
        } else {
            add_to_spread(sum, event->name, value, rank->rank);
        }
        add_known(&sum->totals[place].value, value);
        sum->totals[place].running_pct = fmin(sum->totals[place].running_pct, count->running_pct);
    }
}

static void add_mpi(struct counts_mpi *sum, const struct counts_mpi *mpi)
{
    add_known(&sum->mpi_s, mpi->mpi_s);
    add_known(&sum->application_s, mpi->application_s);
    if (mpi->reason[0])
        text_copy(sum->reason, sizeof sum->reason, mpi->reason);
    ARRAY_EACH(call, mpi->calls) {
        size_t i = 0;
        while (i < sum->calls.count && !text_equal(sum->calls.items[i].name, call->name))
            i++;
        if (i == sum->calls.count) {
            ARRAY_PUSH(sum->calls, *call);
            continue;
        }
        sum->calls.items[i].calls += call->calls;
        sum->calls.items[i].time_s += call->time_s;
        sum->calls.items[i].bytes += call->bytes;
    }
}

static void add_regions(struct rank_merger *merger, const struct counts *rank, const size_t *places)
{
    enum { MOST_SPREADS = 64 };
    region_sum_add(&merger->regions, rank, places);
    for (uint32_t id = 0; id < MIN(merger->regions.regions.count, MOST_SPREADS); id++) {
        char path[EVENT_NAME_SIZE - 16];
        char name[EVENT_NAME_SIZE];
        region_sum_path(&merger->regions, id, path, sizeof path);
        text_format(name, sizeof name, "%s:elapsed_s", path);
        add_to_spread(&merger->sum, name, merger->regions.regions.items[id].rank_s, rank->rank);
    }
}

/* Without the process id, which differs from rank to rank. */
static void program_of(const struct counts *rank, char program[sizeof rank->target])
{
    text_copy(program, sizeof rank->target, rank->target);
    if (text_ends_with(program, ")") && strrchr(program, '('))
        *strrchr(program, '(') = '\0';
    text_trim(program);
}

static void begin(struct counts *sum, const struct counts *rank)
{
    counts_init(sum);
    sum->totals = memory_zeroed(MAX_EVENTS + 1, sizeof *sum->totals);
    sum->machine = rank->machine;
    sum->machine.host[0] = '\0';
    text_copy(sum->domain, sizeof sum->domain, rank->domain);
    program_of(rank, sum->target);
}

bool ranks_add(struct rank_merger *merger, const struct counts *rank, struct error *error)
{
    struct counts *sum = &merger->sum;
    int64_t number = (int64_t)fmin(rank->rank, INT32_MAX);
    char host[sizeof rank->machine.host] = "";
    if (TABLE_FIND(merger->ranks, &number) != NO_ID)
        return fail(error, 0, "rank %.0f has been read already", rank->rank);
    if (!merger->ranks.count)
        begin(sum, rank);
    (void)TABLE_ADD(merger->ranks, &number);
    text_copy(host, sizeof host, rank->machine.host);
    add_to_spread(sum, "elapsed_s", rank->elapsed_s, rank->rank);
    add_to_spread(sum, "application_s", rank->mpi.application_s, rank->rank);
    add_to_spread(sum, "mpi_s", rank->mpi.mpi_s, rank->rank);
    add_to_spread(sum, "peak_memory_bytes", rank->peak_memory_bytes, rank->rank);
    size_t places[MAX_EVENTS];
    char program[sizeof rank->target];
    add_events(merger, rank, TABLE_INTERN(merger->hosts, &host), places);
    if (rank->split == SPLIT_REGION)
        add_regions(merger, rank, places);
    else if (rank->parts.count)
        notes_set(&sum->notes, "parts",
                  "only the ranks' totals are merged, not their CPUs or tasks");
    program_of(rank, program);
    if (!text_equal(program, sum->target))
        notes_set(&sum->notes, "programs", "the files are of different programs: rank %.0f ran %s",
                  rank->rank, program);
    add_mpi(&sum->mpi, &rank->mpi);
    merger->without_mpi += isnan(rank->mpi.mpi_s) != 0;
    merger->unlike += !isnan(sum->ranks) && !isnan(rank->ranks) && sum->ranks != rank->ranks;
    sum->ranks = fmax(sum->ranks, rank->ranks);
    sum->elapsed_s = fmax(sum->elapsed_s, rank->elapsed_s);
    sum->peak_memory_bytes = fmax(sum->peak_memory_bytes, rank->peak_memory_bytes);
    sum->exit_status = fmax(sum->exit_status, rank->exit_status);
    add_known(&sum->user_s, rank->user_s);
    add_known(&sum->system_s, rank->system_s);
    if (rank->exit_status > 0 && !notes_has(&sum->notes, "status"))
        notes_set(&sum->notes, "status", "rank %.0f ended with status %.0f", rank->rank,
                  rank->exit_status);
    notes_add_new(&sum->notes, &rank->notes);
    return true;
}

static int by_number(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

static void note_missing(struct rank_merger *merger)
{
    char list[400] = "";
    int64_t expected = 0;
    ARRAY_SORT(merger->ranks, by_number); /* which spoils the index */
    int64_t end = (int64_t)fmin(fmax(merger->sum.ranks, 0), INT32_MAX);
    for (size_t i = 0; i <= merger->ranks.count; i++) {
        int64_t next = i < merger->ranks.count ? merger->ranks.items[i].key : end;
        if (next > expected)
            text_append(list, sizeof list, next > expected + 1 ? "%s%jd-%jd" : "%s%jd",
                        list[0] ? ", " : "", (intmax_t)expected, (intmax_t)next - 1);
        expected = next + 1;
    }
    if (list[0])
        notes_set(&merger->sum.notes, "missing", "missing ranks: %s", list);
}

void ranks_finish(struct rank_merger *merger)
{
    struct counts *sum = &merger->sum;
    sum->job.ranks = (double)merger->ranks.count;
    sum->job.nodes = (double)merger->hosts.count;
    /* Ranks end together, as the quick ones wait in MPI: the slowest spends longest outside it. */
    const char *measure = merger->without_mpi ? "elapsed_s" : "application_s";
    ARRAY_EACH(spread, sum->job.spreads) {
        spread->mean /= spread->ranks;
        if (text_equal(spread->name, measure))
            sum->job.slowest_rank = spread->maximum_rank;
        if (spread->ranks < sum->job.ranks)
            notes_set(&sum->notes, spread->name, "only %.0f of %.0f ranks have %s", spread->ranks,
                      sum->job.ranks, spread->name);
    }
    if (merger->unlike)
        notes_set(&sum->notes, "sizes", "the files are from jobs of different sizes");
    note_missing(merger);
    region_sum_finish(&merger->regions, sum);
}

void ranks_free(struct rank_merger *merger)
{
    counts_free(&merger->sum);
    region_sum_free(&merger->regions);
    TABLE_FREE(merger->ranks);
    TABLE_FREE(merger->hosts);
    TABLE_FREE(merger->node_values);
}
