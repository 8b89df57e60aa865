/* Writes a store of made-up history through the daemon's own code: made_up_history FOLDER WORD...
 *
 *   add BEGIN END     those seconds since 1970, as one run of the daemon; prints each chunk's end
 *   repeat HOURS N    copies the last hour back over so many before it, and its seconds over N
 *   program PATH, offset N   the file that the functions are in, and where `steady` is sampled
 *   burst BEGIN END, cpus N, chunk SECONDS, keep SECONDS, disk BYTES, host NAME   hold from then on
 *
 * In the second S, web.service has 2 samples in `steady`, which weigh 100 ms and S % 7 ns, 1,000
 * cycles and 2,500 instructions, and it holds 64 MiB. In a burst, cache.service has 18 samples in
 * `rehash`. Each CPU adds 19 samples at random among thousands of stacks. Those weigh 50 ms each.
 */
#include <inttypes.h>
#include <math.h>

#include "history/keeper.h"
#include "history/merging.h"

enum { CLOCK, CYCLES, INSTRUCTIONS, MEMORY, EVENT_COUNT };
enum { FUNCTIONS = 6000, STACKS = 200000, SERVICES = 12, PROCESSES = 96 };

#define SAMPLE_NS (50 * NS_PER_MS)

static struct history_keeper keeper = {.keep_ns = 1000 * NS_PER_DAY, .most_bytes = UINT64_MAX};
static struct error error;
static struct time_range burst = {1, 1};
static uint64_t cpus, chunk_s = 60, run, steady_offset;
static const char *host = "alpha", *program = "/usr/bin/shop";
static struct chunk chunk;

static void check(bool is_done)
{
    if (!is_done) {
        fprintf(stderr, "%s\n", error.cause);
        exit(1);
    }
}

static uint64_t location_of(const char *name)
{
    struct chunk_module module = {.kind = chunk_add_text(&chunk, "file")};
    module.path = chunk_add_text(&chunk, program);
    module.name = chunk_add_text(&chunk, "shop");
    struct chunk_function function = {chunk_intern(&chunk, CHUNK_MODULES, &module), module.name,
                                      .is_named = 1, .can_be_root = text_equal(name, "main")};
    function.symbol = chunk_add_text(&chunk, name);
    struct chunk_source source = {.function = chunk_intern(&chunk, CHUNK_FUNCTIONS, &function)};
    return chunk_intern(
        &chunk, CHUNK_LOCATIONS,
        &(struct chunk_location){function.module, 0, chunk_intern(&chunk, CHUNK_SOURCES, &source)});
}

static uint64_t call(uint64_t callers, uint64_t location)
{
    return chunk_intern(&chunk, CHUNK_STACKS, &(struct chunk_stack){location, callers});
}

static uint64_t label(uint64_t next, const char *name, const char *text)
{
    struct chunk_label row = {chunk_add_text(&chunk, name), .next = next};
    row.text = chunk_add_text(&chunk, text);
    return chunk_intern(&chunk, CHUNK_LABELS, &row);
}

static uint64_t task_of(uint64_t pid, const char *name)
{
    char service[64];
    text_format(service, sizeof service, "%s.service", name);
    struct chunk_task task = {pid, pid, .label = label(label(0, "host", host), "service", service)};
    task.comm = task.process_comm = chunk_add_text(&chunk, name);
    return chunk_intern(&chunk, CHUNK_TASKS, &task);
}

static void add(uint64_t step, struct chunk_site site, uint64_t stack, struct amount amount)
{
    uint64_t field = chunk_intern(&chunk, CHUNK_SITES, &site);
    chunk_append(&chunk, CHUNK_COUNTS,
                 &(struct chunk_count){step, field, amount.samples, amount.period});
    if (stack)
        chunk_append(&chunk, CHUNK_CELLS,
                     &(struct chunk_cell){step, field, stack, amount.samples, amount.period});
}

/* The first few are far more likely than the rest. */
static uint64_t skewed(uint64_t random, uint64_t count)
{
    return (uint64_t)pow((double)count, (double)(random % 100000) / 100000);
}

static uint64_t function_for(uint64_t node)
{
    char name[64];
    uint64_t number = skewed(hash_mix(node, 1), FUNCTIONS);
    text_format(name, sizeof name, "handle_%" PRIx64 "_part", hash_mix(number, 2) >> 24);
    return location_of(name);
}

static void add_at_random(uint64_t step, uint64_t random)
{
    char name[16];
    uint64_t node = skewed(random, STACKS);
    uint64_t pid = hash_mix(random, 3) % PROCESSES;
    uint64_t stack = call(0, location_of("main"));
    for (int shift = 18; shift > 0; shift--)
        if (node >> shift)
            stack = call(stack, function_for(node >> shift));
    text_format(name, sizeof name, "worker%c", (char)('a' + pid % SERVICES));
    struct chunk_site site = {CLOCK, .task = task_of(1000 + pid, name)};
    site.location = function_for(node);
    add(step, site, stack, (struct amount){1, SAMPLE_NS});
}

static void add_second(uint64_t second)
{
    uint64_t step =
        chunk_append(&chunk, CHUNK_STEPS, &(struct chunk_step){second * NS_PER_S, NS_PER_S, 0});
    uint64_t callers = call(call(0, location_of("main")), location_of("serve"));
    struct chunk_site site = {CLOCK, .task = task_of(100, "web")};
    const struct amount amounts[] = {{2, 2 * SAMPLE_NS + second % 7}, {1, 1000}, {1, 2500}};
    site.location = location_of("steady");
    for (; site.event < MEMORY; site.event++)
        add(step, site, callers, amounts[site.event]);
    if (steady_offset) {
        struct chunk_site timed = {CLOCK, site.task, .location = site.location};
        uint64_t field = chunk_intern(&chunk, CHUNK_SITES, &timed);
        chunk_append(&chunk, CHUNK_HITS, &(struct chunk_hit){step, field, steady_offset, 2});
    }
    site.location = chunk_add_mark(&chunk, MARK_PROCESS, "[process]");
    add(step, site, 0, (struct amount){0, 64 << 20});
    if (time_range_has(burst, second)) {
        site = (struct chunk_site){CLOCK, .task = task_of(200, "cache")};
        site.location = location_of("rehash");
        add(step, site, call(callers, location_of("grow")), (struct amount){18, 18 * SAMPLE_NS});
    }
    for (uint64_t i = 0; i < 19 * cpus; i++)
        add_at_random(step, hash_mix(hash_mix(second, i), 4));
}

static void add_run(uint64_t begin_s, uint64_t end_s)
{
    static const struct profile_event events[EVENT_COUNT] = {
        {"cpu-clock", ROLE_CLOCK, UNIT_NANOSECONDS, .has_stacks = true},
        {"cycles", ROLE_CYCLES, UNIT_CYCLES, .has_stacks = true},
        {"instructions", ROLE_INSTRUCTIONS, .has_stacks = true},
        {"memory", .unit = UNIT_BYTE_SECONDS, .dropped = true, .of_processes = true}};
    struct chunk_head head = {.run = hash_mix(begin_s, ++run),
                              .step_ns = NS_PER_S,
                              .by_function = true,
                              .target = "whole machine",
                              .origin.has_time_of_day = true,
                              .stacks = STACKS_UNWOUND};
    text_copy(head.origin.host, sizeof head.origin.host, host);
    ARRAY_APPEND(head.events, events, EVENT_COUNT);
    for (uint64_t second = begin_s; second < end_s;) {
        uint64_t cut_s = MIN(time_range_around(second, chunk_s).end_ns, end_s);
        head.time = head.span = (struct time_range){second * NS_PER_S, cut_s * NS_PER_S};
        while (second < cut_s)
            add_second(second++);
        check(keeper_add(&keeper, &head, &chunk, &error));
        chunk_free(&chunk);
        chunk = (struct chunk){0};
        printf("%" PRIu64 "\n", cut_s);
        fflush(stdout);
        if (cut_s % 60 == 0)
            check(keeper_tidy(&keeper, head.span.end_ns, &error));
    }
    chunk_head_free(&head);
}

struct repetition {
    int level;
    uint64_t hours;
};

static bool copy_back(void *context, const struct chunk_head *own, const struct chunk *copied,
                      struct error *failure)
{
    const struct repetition *repetition = context;
    struct chunk_head head = *own;
    for (uint64_t hour = 0; hour < repetition->hours; hour++) {
        CLEANUP(memory_stream_free) struct memory_stream packed;
        CHUNK_EACH(chunk_step, step, copied, CHUNK_STEPS)
            ((struct chunk_step *)step)->begin_ns -= NS_PER_HOUR;
        head.time = head.span =
            (struct time_range){head.span.begin_ns - NS_PER_HOUR, head.span.end_ns - NS_PER_HOUR};
        chunk_file_begin(memory_stream_open(&packed));
        chunk_file_add(packed.stream, &head, copied);
        const char *bytes = memory_stream_text(&packed);
        if (!history_write(&keeper.history,
                           history_file_of(repetition->level, &head, copied, packed.size), bytes,
                           failure))
            return false;
    }
    return true;
}

/* The minutes are copied for twice as long as the seconds. */
static void repeat(uint64_t hours, uint64_t hours_in_detail)
{
    uint64_t end_ns = history_hull(&keeper.history).end_ns;
    struct history_files files = {0};
    for (int level = 0; level < HISTORY_LEVELS - 1; level++)
        HISTORY_EACH(file, &keeper.history, level,
                     ((struct time_range){end_ns - NS_PER_HOUR, end_ns}))
            ARRAY_PUSH(files.list, *file);
    ARRAY_EACH(file, files.list) {
        struct repetition repetition = {file->level,
                                        file->level < 2 ? hours_in_detail << file->level : hours};
        check(history_read(&keeper.history, *file, copy_back, &repetition, &error) == HISTORY_READ);
    }
    ARRAY_FREE(files.list);
    check(keeper_tidy(&keeper, end_ns, &error));
}

int main(int count, char **words)
{
    check(count > 1 && history_open_to_write(&keeper.history, words[1], &error));
    for (int i = 2; i + 1 < count; i += 2) {
        const char *word = words[i];
        uint64_t first = strtoull(words[i + 1], NULL, 10);
        uint64_t second = text_list_has("add,repeat,burst", word) && ++i + 1 < count
                              ? strtoull(words[i + 1], NULL, 10)
                              : 0;
        if (text_equal(word, "add"))
            add_run(first, second);
        else if (text_equal(word, "repeat"))
            repeat(first, second);
        else if (text_equal(word, "burst"))
            burst = (struct time_range){first, second};
        else if (text_equal(word, "cpus"))
            cpus = first;
        else if (text_equal(word, "chunk"))
            chunk_s = first;
        else if (text_equal(word, "keep"))
            keeper.keep_ns = first * NS_PER_S;
        else if (text_equal(word, "disk"))
            keeper.most_bytes = first;
        else if (text_equal(word, "host"))
            host = words[i + 1];
        else if (text_equal(word, "program"))
            program = words[i + 1];
        else if (text_equal(word, "offset"))
            steady_offset = first;
        else
            check(fail_usage(&error, "unknown word %s", word));
    }
    history_close(&keeper.history);
    return 0;
}
