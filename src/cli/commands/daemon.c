/* pmutop daemon: samples at a low rate for as long as it runs, into a store of history. */
#include "cli/commands.h"
#include "cli/history_options.h"
#include "cli/option_groups.h"
#include "cli/show.h"
#include "session/history/writer.h"

/* Primes, so that neither keeps step with a timer. */
enum { FIRST_EVENT_HZ = 19, OTHER_EVENTS_HZ = 3 };
enum { MIB = 1024 * 1024 };

#define DEFAULT_KEEP_NS (14 * NS_PER_DAY)
#define DEFAULT_DISK_BYTES ((size_t)2048 * MIB)
#define REPEAT_TROUBLE_NS NS_PER_HOUR

struct daemon_options {
    struct options common;
    uint64_t keep_ns;
    size_t disk_bytes;
};

static struct session_request request_from(const struct options *options,
                                           const struct command_setup *command)
{
    struct session_request request = options_session_request(options, command);
    struct sampling *sampling = &request.sampling;
    if (sampling->stacks == STACKS_OFF || sampling->stacks == STACKS_BY_TARGET)
        sampling->stacks =
            options->config.daemon_copies_no_stacks ? STACKS_FRAME_POINTERS : STACKS_UNWOUND;
    if (!sampling->frequency && !sampling->period) {
        sampling->frequency = FIRST_EVENT_HZ;
        request.later_defaults_hz = OTHER_EVENTS_HZ;
    }
    if (!options->has_memory_budget)
        sampling->memory_bytes /= 2;
    sampling->batch_interval_ns = NS_PER_S;
    request.keeps_timeline = true;
    request.recent_ns = NS_PER_MINUTE;
    return request;
}

/* Returns whether the last chunk was written. A trouble that lasts is told only now and then. */
static bool keep_writing(struct history_writer *writer, int signals, struct error *error)
{
    struct session *session = writer->session;
    struct error told = {0};
    uint64_t told_ns = 0;
    for (;;) {
        sample_until(session, signals, history_writer_deadline_ns(writer));
        if (session->state != SESSION_SAMPLING)
            break;
        if (history_writer_update(writer, error) ||
            (text_equal(told.cause, error->cause) && clock_now_ns() - told_ns < REPEAT_TROUBLE_NS))
            continue;
        error_set_fix(error, "sampling goes on; until that is over, the history may have a gap");
        print_error(error);
        told = *error;
        told_ns = clock_now_ns();
    }
    wait_for_names(session);
    return history_writer_update(writer, error);
}

static bool run(const struct daemon_options *own, struct history_writer *writer,
                struct error *error)
{
    const struct options *options = &own->common;
    struct command_setup command = command_default_setup(options->arguments);
    struct session_request request = request_from(options, &command);
    if (options->sampling.branch_type)
        return fail_usage(error, "history has no branch records");
    AUTO_CLOSE int signals = catch_signals(false);
    writer->session = session_open(&request, error);
    if (!writer->session || !session_start(writer->session, error))
        return false;
    history_writer_start(writer, writer->session);
    print_notes(&writer->session->notes);
    AUTO_FREE char *label = text_escape(writer->session->target.label, TEXT_PRINTABLE);
    fprintf(stderr, "pmutop: keeping the history of %s in %s\n", label,
            writer->keeper.history.path);
    return keep_writing(writer, signals, error);
}

static int run_daemon(struct options *options)
{
    const struct daemon_options *own = (const struct daemon_options *)options;
    struct error error;
    CLEANUP(history_writer_free)
    struct history_writer writer = {
        .keeper = {.keep_ns = own->keep_ns ? own->keep_ns : DEFAULT_KEEP_NS,
                   .most_bytes = own->disk_bytes ? own->disk_bytes : DEFAULT_DISK_BYTES}};
    if (options->stores.count > 1) {
        error_set(&error, true, 0, "the daemon writes to one store");
        return print_error(&error);
    }
    memory_return_large_blocks();
    bool done = history_open_to_write(
                    &writer.keeper.history,
                    options->stores.count ? *options->stores.items : DEFAULT_STORE, &error) &&
                run(own, &writer, &error);
    history_close(&writer.keeper.history);
    return end_showing(writer.session, done, &error);
}

/* A bare number would be taken for days, and mean seconds. */
static OPTION_SETTER(set_keep)
{
    uint64_t *keep_ns = &OPTION_FIELD(uint64_t);
    return (calendar_read_length(value, keep_ns) && *keep_ns >= NS_PER_S &&
            value[strspn(value, "0123456789. ")]) ||
           option_bad_value(row, value, "a time with its unit, such as 36h or 14d", error);
}

static OPTION_SETTER(set_disk)
{
    size_t *bytes = &OPTION_FIELD(size_t);
    return (option_read_size(value, MIB, bytes) && *bytes >= MIB / 16) ||
           option_bad_value(row, value, "a size of at least 64K, such as 2G", error);
}

/* clang-format off */
static const struct option_group rate_options = {NULL, (const struct option_row[]){
    {'F', "freq", "HZ", option_set_count, offsetof(struct options, sampling.frequency),
        "samples a second (19; 3 for the default events after the first)"},
    {0, "off-cpu", NULL, option_set_flag, offsetof(struct options, off_cpu),
        "add the event off-cpu, for waiting time"},
    {0, "call-graph", "METHOD", option_set_stacks, 0,
        "dwarf[,BYTES] unwinds copies of stacks (the default); fp copies none"},
    {'g', "stacks", NULL, option_ignore, 0, NULL},
    {0, "native", NULL, option_set_flag, offsetof(struct options, sources.native),
        "keep a runtime's own code, not the functions that it runs"},
    {0, "max-memory", "SIZE", option_set_memory, 0, "the memory budget (64M)"},
    {0}}};

static const struct option_group limit_options = {"Store", (const struct option_row[]){
    {0, "keep", "TIME", set_keep, offsetof(struct daemon_options, keep_ns),
        "older history goes (14d)"},
    {0, "max-disk", "SIZE", set_disk, offsetof(struct daemon_options, disk_bytes),
        "beyond this, old history grows coarser, and then goes (2G)"},
    {0}}};
/* clang-format on */

const struct cli_command daemon_command = {
    .name = "daemon",
    .usage = "daemon [OPTIONS] [-- COMMAND...]",
    .summary = "Keeps a history of the machine's functions, for `pmutop replay`",
    .examples = "  systemctl enable --now pmutop   as a service\n"
                "  pmutop daemon -G nginx --store history --keep 2d\n",
    .groups =
        (const struct option_group *const[]){&target_options, &event_options, &rate_options,
                                             &limit_options, &store_options, &help_options, NULL},
    .options_size = sizeof(struct daemon_options),
    .launches = true,
    .run = run_daemon,
};
