#include "cli/commands/info_check.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "check/check.h"
#include "cli/commands/listing.h"
#include "event/machine.h"
#include "report/json_values.h"

static const char *const status_names[] = {"ok", "wrong", "skipped"};

static int64_t setting(const char *name)
{
    return file_read_number(0, "/proc/sys/kernel/%s", name);
}

/* The hard one, which pmutop raises its own to. -1 if there is none. */
static int64_t limit_of(int resource, unsigned unit)
{
    struct rlimit limit = {0};
    getrlimit(resource, &limit);
    return limit.rlim_max == RLIM_INFINITY ? -1 : (int64_t)(limit.rlim_max / unit);
}

/* All that a bug report needs, and nothing that names the machine or its users. */
static void print_machine(const struct machine *machine)
{
    AUTO_FREE char *model = text_escape(machine->model, TEXT_PRINTABLE);
    printf("pmutop %s on Linux %s, %s\n", PMUTOP_VERSION, machine->kernel, machine->architecture);
    printf("%s (family %#x, model %#x), %zu CPU%s%s\n", model, machine->id.family,
           machine->id.model, machine->cpus.count, machine->cpus.count == 1 ? "" : "s",
           machine->is_virtual ? ", virtual" : "");
    printf("As %s, with perf_event_paranoid=%" PRId64 " and the NMI watchdog %s\n",
           geteuid() ? "an ordinary user" : "root", setting("perf_event_paranoid"),
           setting("nmi_watchdog") ? "on" : "off");
    int64_t locked_kib = limit_of(RLIMIT_MEMLOCK, 1024);
    printf("Limits: %" PRId64 " open files, %s%s locked memory\n", limit_of(RLIMIT_NOFILE, 1),
           locked_kib < 0 ? "any" : text_grouped((uint64_t)locked_kib).text,
           locked_kib < 0 ? "" : " KiB of");
}

static json_t *describe_machine(const struct machine *machine)
{
    return json_pack("{ss si si sI sb sb sI sb sI sI}", "architecture", machine->architecture,
                     "family", (int)machine->id.family, "model", (int)machine->id.model, "cpus",
                     (json_int_t)machine->cpus.count, "virtual", machine->is_virtual, "root",
                     !geteuid(), "perf_event_paranoid", (json_int_t)setting("perf_event_paranoid"),
                     "nmi_watchdog", setting("nmi_watchdog") != 0, "open_files",
                     (json_int_t)limit_of(RLIMIT_NOFILE, 1), "locked_kib",
                     (json_int_t)limit_of(RLIMIT_MEMLOCK, 1024));
}

static void print_text(const struct checks *checks, const struct machine *machine)
{
    size_t counts[COUNT_OF(status_names)] = {0};
    print_machine(machine);
    ARRAY_EACH(check, checks->list) {
        char title[32];
        if (check == checks->list.items || check->event != check[-1].event)
            printf("\n%s\n", check->event);
        text_copy(title, sizeof title, check->name);
        for (char *gap; (gap = strchr(title, '_'));)
            *gap = ' ';
        int indent =
            printf("  %-8s %-15s ",
                   check->status == CHECK_WRONG ? "WRONG" : status_names[check->status], title);
        listing_print_wrapped(check->detail, indent);
        counts[check->status]++;
    }
    putchar('\n');
    ARRAY_EACH(note, checks->notes.list) {
        if (!text_equal(note->topic, "counters")) /* each skipped event has said so */
            listing_print_wrapped(note->text, printf("Note: "));
    }
    printf("%zu ok, %zu wrong, %zu skipped\n", counts[CHECK_OK], counts[CHECK_WRONG],
           counts[CHECK_SKIPPED]);
}

static void print_json(const struct checks *checks, const struct machine *machine)
{
    json_t *list = json_array();
    ARRAY_EACH(check, checks->list)
        json_array_append_new(list, json_pack("{ss ss ss so}", "name", check->name, "event",
                                              check->event, "status", status_names[check->status],
                                              "detail", json_text(check->detail)));
    json_write_document(json_pack("{si ss so so so so so}", "schema", 1, "version", PMUTOP_VERSION,
                                  "kernel", json_text(machine->kernel), "cpu",
                                  json_text(machine->model), "machine", describe_machine(machine),
                                  "checks", list, "notes", json_notes(&checks->notes)),
                        stdout);
}

int run_check(const struct options *options)
{
    CLEANUP(checks_free) struct checks checks = {0};
    CLEANUP(machine_free) struct machine machine;
    struct error error;
    machine_load(&machine, "/sys");
    if (!checks_run(&checks, &options->sampling, &error)) {
        if (!listing_is_json(options))
            print_machine(&machine);
        fflush(stdout);
        return print_error(&error);
    }
    (listing_is_json(options) ? print_json : print_text)(&checks, &machine);
    int status = listing_finish();
    ARRAY_EACH(check, checks.list)
        status = check->status == CHECK_WRONG ? STATUS_FAILED : status;
    return status;
}
