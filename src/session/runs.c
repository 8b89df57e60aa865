#include "session/runs.h"

#include <time.h>

#include "base/text.h"

/* The CPUs' rings are not emptied at one moment, so neighbouring parts can share a little time. */
#define MOST_OVERLAP_NS (100 * NS_PER_MS)
/* Positions that follow from a period are rough. */
#define POSITION_SLACK 0.4

static const char switch_option[] = " --switch-o";

/* Without its end, a file has no command line. */
static bool may_be_part(const struct input_file *input)
{
    CLEANUP(perf_header_free) struct perf_header header = {0};
    return perf_header_read(&header, input->file, input->name, &(struct error){0}) &&
           !header.piped && (!header.command_line[0] || strstr(header.command_line, switch_option));
}

/* Of --switch-output=30s; 0 for a size or a signal. */
static uint64_t switch_period_ns(const char *command_line)
{
    static const char units[] = "smhd";
    static const uint64_t seconds[] = {1, 60, 3600, 86400};
    const char *option = strstr(command_line, switch_option);
    const char *value = option ? option + 1 + strcspn(option + 1, "= ") : "";
    if (*value != '=')
        return 0;
    char *end;
    uint64_t number = strtoull(value + 1, &end, 10);
    const char *unit = *end ? strchr(units, *end) : NULL;
    return unit && number < 100000 ? number * seconds[unit - units] * NS_PER_S : 0;
}

/* A part's name ends in the time of its end, to a hundredth of a second. 0 if it does not. */
static double seconds_in_name(const char *name)
{
    enum { DIGITS = 16 };
    const char *dot = strrchr(name, '.');
    struct tm date = {0};
    const char *rest = dot && strspn(dot + 1, "0123456789") == DIGITS
                           ? strptime(dot + 1, "%Y%m%d%H%M%S", &date)
                           : NULL;
    return rest ? (double)timegm(&date) + (double)strtoul(rest, NULL, 10) / 100 : 0;
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return hash_bytes(text, strlen(text), seed);
}

/* The kernel never gives an id twice in one boot. We number our events ourselves. */
static uint64_t hash_event_ids(const struct inventory *inventory)
{
    const struct perf_header *header = &inventory->header;
    uint64_t hash = 0;
    bool are_ours = header->ids.count == header->events.count;
    ARRAY_EACH(id, header->ids) {
        hash = hash_mix(hash, id->key) | 1;
        are_ours &= id->key == id->event + 1;
    }
    return are_ours ? 0 : hash;
}

void runs_survey(struct recorded_runs *runs, const struct input_file *input)
{
    if (!may_be_part(input))
        return;
    CLEANUP(inventory_free) struct inventory inventory;
    const struct perf_header *header = &inventory.header;
    if (!inventory_take(&inventory, input, &(struct error){0}))
        return;
    struct run_part part = {.name = input->name,
                            .samples = {inventory.first_ns, inventory.last_ns},
                            .waits_from_ns = inventory.waits_from_ns,
                            .position = (double)header->part_number,
                            .run_id = header->run_id,
                            .event_ids = hash_event_ids(&inventory)};
    if (header->command_line[0])
        part.invocation = hash_text(header->command_line, hash_text(header->host, 0)) | 1;
    if (!part.run_id && (part.period_ns = switch_period_ns(header->command_line)))
        part.position = seconds_in_name(input->name) / seconds_from_ns(part.period_ns);
    ARRAY_EACH(process, inventory.processes)
        ARRAY_PUSH(part.processes.ids, process->key);
    id_list_sort(&part.processes);
    ARRAY_PUSH(runs->parts, part);
}

/* A part that names none says nothing against it. */
static bool may_share_process(const struct run_part *one, const struct run_part *other)
{
    ARRAY_EACH(pid, one->processes.ids) {
        if (id_list_sorted_has(&other->processes, *pid))
            return true;
    }
    return !one->processes.ids.count || !other->processes.ids.count;
}

/* Whether a part goes on with the run whose last part so far is given. */
static bool continues(const struct run_part *part, const struct run_part *last)
{
    if (part->run_id || last->run_id)
        return part->run_id == last->run_id;
    if (part->event_ids != last->event_ids ||
        time_range_length_ns(time_range_overlap(part->samples, last->samples)) > MOST_OVERLAP_NS)
        return false;
    if (part->event_ids)
        return part->invocation == last->invocation || !part->invocation || !last->invocation;
    /* One of ours that is unfinished has only its processes to go by. */
    if (!part->invocation)
        return last->invocation && part->processes.ids.count && last->processes.ids.count &&
               may_share_process(part, last);
    return part->invocation == last->invocation && may_share_process(part, last);
}

static int earliest_first(const void *left, const void *right)
{
    return COMPARE(((const struct run_part *)left)->samples.begin_ns,
                   ((const struct run_part *)right)->samples.begin_ns);
}

/* Else the target was idle between the two. Parts without samples are in no run, and come first. */
static bool lacks_parts_between(const struct recorded_runs *runs, const struct run_part *last,
                                const struct run_part *part)
{
    if (last->position <= 0 || part->samples.begin_ns <= last->samples.end_ns + part->period_ns / 2)
        return false;
    double steps = 1;
    for (const struct run_part *idle = runs->parts.items; !idle->samples.end_ns; idle++)
        steps += idle->position > last->position && idle->position < part->position &&
                 continues(idle, last);
    return part->position - last->position > steps + POSITION_SLACK;
}

static void add_part(struct recorded_runs *runs, struct run_part *part, const struct run_part *last)
{
    uint64_t begin_ns = MIN(part->samples.begin_ns - 1, part->waits_from_ns - 1) + 1;
    if (!last)
        ARRAY_PUSH(runs->list, (struct recorded_run){.span = {begin_ns, begin_ns}});
    part->run = last ? last->run : runs->list.count - 1;
    struct recorded_run *run = &runs->list.items[part->run];
    if (last && begin_ns > run->span.end_ns && lacks_parts_between(runs, last, part))
        ARRAY_PUSH(run->gaps, (struct time_range){run->span.end_ns, begin_ns});
    run->span = (struct time_range){MIN(run->span.begin_ns, begin_ns),
                                    MAX(run->span.end_ns, part->samples.end_ns)};
    run->part_count++;
}

static const struct run_part *find_part(const struct recorded_runs *runs, const char *name)
{
    ARRAY_EACH(part, runs->parts) {
        if (part->name == name)
            return part->samples.end_ns ? part : NULL;
    }
    return NULL;
}

static void sort_files(const struct recorded_runs *runs, struct input_file *files, size_t count)
{
    AUTO_FREE const struct run_part **parts = memory_zeroed(count, sizeof(struct run_part *));
    for (size_t i = 0; i < count; i++)
        parts[i] = find_part(runs, files[i].name);
    for (size_t i = 0; i < count; i++) {
        size_t first = i;
        for (size_t later = i + 1; parts[i] && later < count; later++)
            if (parts[later] && parts[later]->run == parts[i]->run && parts[later] < parts[first])
                first = later;
        struct input_file file = files[first];
        files[first] = files[i];
        files[i] = file;
        parts[first] = parts[i];
    }
}

void runs_settle(struct recorded_runs *runs, struct input_file *files, size_t count)
{
    ARRAY(const struct run_part *) lasts = {0}; /* by run */
    ARRAY_SORT(runs->parts, earliest_first);
    ARRAY_EACH(part, runs->parts) {
        if (!part->samples.end_ns)
            continue;
        const struct run_part *last = NULL;
        ARRAY_EACH(each, lasts) {
            if (continues(part, *each) && (!last || *each > last))
                last = *each;
        }
        add_part(runs, part, last);
        ARRAY_EXTEND(lasts, runs->list.count);
        lasts.items[part->run] = part;
    }
    ARRAY_FREE(lasts);
    sort_files(runs, files, count);
}

struct recorded_run *runs_find(const struct recorded_runs *runs, const char *name)
{
    const struct run_part *part = find_part(runs, name);
    struct recorded_run *run = part ? &runs->list.items[part->run] : NULL;
    return run && run->part_count > 1 ? run : NULL;
}

void runs_free(struct recorded_runs *runs)
{
    ARRAY_EACH(part, runs->parts)
        id_list_free(&part->processes);
    ARRAY_EACH(run, runs->list) {
        ARRAY_FREE(run->gaps);
        task_serials_free(&run->tasks);
    }
    ARRAY_FREE(runs->parts);
    ARRAY_FREE(runs->list);
}
