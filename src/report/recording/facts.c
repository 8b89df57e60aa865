#include "report/recording/facts.h"

#include <time.h>

#include "base/clock.h"
#include "base/text.h"
#include "query/query.h"

static void write_safe(const char *before, const char *text, const char *after, FILE *out)
{
    AUTO_FREE char *safe = text_escape(text, TEXT_PRINTABLE);
    fprintf(out, "%s%s%s", before, safe, after);
}

static void write_event_name(const char *before, const struct recorded_event *event,
                             const char *after, FILE *out)
{
    char name[EVENT_NAME_SIZE];
    perf_header_event_name(event, name, sizeof name);
    write_safe(before, name, after, out);
}

static void write_attributes(const struct perf_event_attr *attr, const char *equals, FILE *out)
{
    /* In the order of their bits. */
    static const char *const fields[] = {"IP",
                                         "TID",
                                         "TIME",
                                         "ADDR",
                                         "READ",
                                         "CALLCHAIN",
                                         "ID",
                                         "CPU",
                                         "PERIOD",
                                         "STREAM_ID",
                                         "RAW",
                                         "BRANCH_STACK",
                                         "REGS_USER",
                                         "STACK_USER",
                                         "WEIGHT",
                                         "DATA_SRC",
                                         "IDENTIFIER",
                                         "TRANSACTION",
                                         "REGS_INTR",
                                         "PHYS_ADDR",
                                         "AUX",
                                         "CGROUP",
                                         "DATA_PAGE_SIZE",
                                         "CODE_PAGE_SIZE",
                                         "WEIGHT_STRUCT"};
    const struct {
        const char *name;
        unsigned value;
    } flags[] = {{"inherit", attr->inherit},
                 {"exclude_user", attr->exclude_user},
                 {"exclude_kernel", attr->exclude_kernel},
                 {"freq", attr->freq},
                 {"precise_ip", attr->precise_ip},
                 {"context_switch", attr->context_switch}};
    const char *before = equals;
    fprintf(out, "type%s%u, config%s%#llx, { sample_period, sample_freq }%s%llu, sample_type",
            equals, attr->type, equals, attr->config, equals, attr->sample_period);
    for (size_t bit = 0; bit < COUNT_OF(fields); bit++) {
        if (attr->sample_type >> bit & 1) {
            fprintf(out, "%s%s", before, fields[bit]);
            before = "|";
        }
    }
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (flags[i].value)
            fprintf(out, ", %s%s%u", flags[i].name, equals, flags[i].value);
    fputc('\n', out);
}

static void write_fact(const char *title, const char *text, FILE *out)
{
    if (*text) {
        fprintf(out, "# %s : ", title);
        write_safe("", text, "\n", out);
    }
}

void write_recording_header(const struct inventory *inventory, FILE *out)
{
    const struct perf_header *header = &inventory->header;
    time_t written = (time_t)(inventory->written_ns / NS_PER_S);
    char date[64] = "";
    strftime(date, sizeof date, "%a %b %e %T %Y", localtime_r(&written, &(struct tm){0}));
    fputs("# ========\n", out);
    write_fact("captured on   ", date, out);
    write_fact("hostname", header->host, out);
    write_fact("os release", header->release, out);
    write_fact("perf version", header->version, out);
    write_fact("arch", header->architecture, out);
    if (header->cpus_online)
        fprintf(out, "# nrcpus online : %ju\n# nrcpus avail : %ju\n",
                (uintmax_t)header->cpus_online, (uintmax_t)header->cpus_present);
    write_fact("cpudesc", header->cpu_model, out);
    if (header->memory_kib)
        fprintf(out, "# total memory : %ju kB\n", (uintmax_t)header->memory_kib);
    write_fact("cmdline", header->command_line, out);
    ARRAY_EACH(event, header->events) {
        write_event_name("# event : name = ", event, ", ", out);
        write_attributes(&event->attr, " = ", out);
    }
    if (inventory->last_ns)
        fprintf(out,
                "# time of first sample : %s\n# time of last sample : %s\n"
                "# sample duration : %10.3f ms\n",
                text_timestamp(inventory->first_ns / 1000 * 1000).text,
                text_timestamp(inventory->last_ns / 1000 * 1000).text,
                1000 * seconds_from_ns(inventory->last_ns - inventory->first_ns));
    fputs("# ========\n#\n", out);
}

void write_recording_events(const struct inventory *inventory, enum event_detail detail, FILE *out)
{
    ARRAY_EACH(event, inventory->header.events) {
        write_event_name("", event, detail == EVENT_NAME_ALONE ? "\n" : ": ", out);
        if (detail == EVENT_RATE)
            fprintf(out, "sample_%s=%llu\n", event->attr.freq ? "freq" : "period",
                    event->attr.sample_period);
        else if (detail == EVENT_ATTRIBUTES)
            write_attributes(&event->attr, ": ", out);
    }
}

void write_recording_build_ids(const struct inventory *inventory, FILE *out)
{
    const struct perf_header *header = &inventory->header;
    for (uint32_t id = 0; id < header->build_ids.count; id++) {
        fprintf(out, "%-40s", build_id_text(&header->build_ids.items[id]).text);
        write_safe(" ", pool_string(&header->paths, id), "\n", out);
    }
}

static const char *record_name(size_t type)
{
    static const char *const of_kernel[] = {NULL,
                                            "MMAP",
                                            "LOST",
                                            "COMM",
                                            "EXIT",
                                            "THROTTLE",
                                            "UNTHROTTLE",
                                            "FORK",
                                            "READ",
                                            "SAMPLE",
                                            "MMAP2",
                                            "AUX",
                                            "ITRACE_START",
                                            "LOST_SAMPLES",
                                            "SWITCH",
                                            "SWITCH_CPU_WIDE",
                                            "NAMESPACES",
                                            "KSYMBOL",
                                            "BPF_EVENT",
                                            "CGROUP",
                                            "TEXT_POKE",
                                            "AUX_OUTPUT_HW_ID",
                                            "CALLCHAIN_DEFERRED"};
    static const char *const of_tool[] = {
        "ATTR",        "EVENT_TYPE",    "TRACING_DATA", "BUILD_ID",       "FINISHED_ROUND",
        "ID_INDEX",    "AUXTRACE_INFO", "AUXTRACE",     "AUXTRACE_ERROR", "THREAD_MAP",
        "CPU_MAP",     "STAT_CONFIG",   "STAT",         "STAT_ROUND",     "EVENT_UPDATE",
        "TIME_CONV",   "FEATURE",       "COMPRESSED",   "FINISHED_INIT",  "COMPRESSED2",
        "BPF_METADATA"};
    const char *name = type < COUNT_OF(of_kernel)               ? of_kernel[type]
                       : type - RECORD_ATTR < COUNT_OF(of_tool) ? of_tool[type - RECORD_ATTR]
                                                                : NULL;
    return name ? name : "UNKNOWN";
}

void write_recording_statistics(const struct inventory *inventory, FILE *out)
{
    uint64_t total = 0;
    for (size_t type = 0; type < RECORD_TYPE_LIMIT; type++)
        total += inventory->records[type];
    fprintf(out, "\nAggregated stats:\n%16s events: %10ju\n", "TOTAL", (uintmax_t)total);
    for (size_t type = 0; type < RECORD_TYPE_LIMIT; type++)
        if (inventory->records[type])
            fprintf(out, "%16s events: %10ju  (%4.1f%%)\n", record_name(type),
                    (uintmax_t)inventory->records[type],
                    percent_of(inventory->records[type], total));
    for (size_t i = 0; i < inventory->header.events.count; i++) {
        write_event_name("", &inventory->header.events.items[i], " stats:\n", out);
        fprintf(out, "%16s events: %10ju\n", "SAMPLE", (uintmax_t)inventory->samples[i]);
    }
}
