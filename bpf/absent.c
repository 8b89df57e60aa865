/* Takes the place of the loaders in a build without libbpf. Nothing opens, so nothing but the
 * closing of NULL is ever called after that. */
#include "bpf/charge.h"
#include "bpf/filter.h"
#include "bpf/frames.h"
#include "bpf/probes/allocations.h"
#include "bpf/probes/calls.h"
#include "bpf/waits.h"
#include "event/tracing.h"

/* NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter) */
#pragma GCC diagnostic ignored "-Wunused-parameter"

static void *refuse(struct error *error)
{
    tracing_explain_absence(error);
    return NULL;
}

/* clang-format off */
struct filter *filter_open(const struct target *target, struct error *error) { return refuse(error); }
void filter_close(struct filter *filter) {}
bool filter_attach(const struct filter *filter, int event) { abort(); }
bool filter_hand_on(const struct filter *filter, int program) { abort(); }
bool filter_has_dropped(const struct filter *filter, uint64_t id) { abort(); }

struct charger *charger_open(const struct charger_setup *setup, struct error *error) { return refuse(error); }
void charger_close(struct charger *charger) {}
bool charger_add_counter(const struct charger *charger, int cpu, size_t slot, int descriptor) { abort(); }
bool charger_take_command(const struct charger *charger, uint64_t birth_ns, pid_t pid, struct charge_command *command) { abort(); }
uint64_t charger_collect(struct charger *charger, charge_visitor *visit, void *context) { abort(); }

struct frame_reader *frame_reader_open(size_t ring_bytes, struct error *error) { error_set(error, false, 0, "this pmutop was built without BPF"); return NULL; }
bool frame_reader_load(struct frame_reader *reader, unsigned walkers, struct error *error) { abort(); }
void frame_reader_close(struct frame_reader *reader) {}
int frame_reader_program(const struct frame_reader *reader, bool for_tracepoint) { abort(); }
void frame_reader_set_tracepoint_stacks(const struct frame_reader *reader, bool on) { abort(); }
int frame_reader_descriptor(const struct frame_reader *reader) { abort(); }
bool frame_reader_add(const struct frame_reader *reader, const struct program_key *key, const struct runtime_program *program) { abort(); }
void frame_reader_remove(const struct frame_reader *reader, const struct program_key *key) { abort(); }
void frame_reader_take(struct frame_reader *reader, frames_visitor *visit, void *context) { abort(); }
struct walkers_state *frame_reader_state(const struct frame_reader *reader) { abort(); }
uint64_t frame_reader_lost(const struct frame_reader *reader) { abort(); }
bool frame_reader_gave_up(const struct frame_reader *reader, enum walker walker) { abort(); }

struct call_timer *call_timer_open(const struct call_timer_setup *setup, struct error *error) { return refuse(error); }
void call_timer_close(struct call_timer *timer) {}
uint32_t call_timer_most_under_way(const struct call_timer *timer) { abort(); }
bool call_timer_add_counter(const struct call_timer *timer, int cpu, size_t index, int descriptor) { abort(); }
void call_timer_list_members(const struct call_timer *timer, struct id_list *processes) { abort(); }
struct probe_handler call_timer_handler(const struct call_timer *timer) { abort(); }
void call_timer_ignore(const struct call_timer *timer, uint32_t edition) { abort(); }
void call_timer_sweep(const struct call_timer *timer, staleness_test *is_stale, void *context) { abort(); }
void call_timer_read(const struct call_timer *timer, uint32_t slot, bool whole, struct call_sums *sums) { abort(); }
void call_timer_zero(const struct call_timer *timer, uint32_t slot) { abort(); }
void call_timer_each_failure(const struct call_timer *timer, failure_visitor *visit, void *context) { abort(); }

bool probe_handler_add(struct probe_handler handler, const struct probe_key *key, const struct probe_action *action) { abort(); }
void probe_handler_remove(struct probe_handler handler, const struct probe_key *key) { abort(); }
bool probe_handler_attach(struct probe_handler handler, int event) { abort(); }

struct allocations *allocations_open(const struct allocations_setup *setup, struct error *error) { return refuse(error); }
void allocations_close(struct allocations *allocations) {}
struct probe_handler allocations_handler(const struct allocations *allocations) { abort(); }
struct allocating_process *allocations_processes(const struct allocations *allocations) { abort(); }
void allocations_take(struct allocations *allocations, const struct allocation_reader *reader) { abort(); }
int allocations_descriptor(const struct allocations *allocations) { abort(); }
struct sent_stacks allocations_stacks(const struct allocations *allocations) { abort(); }

void sent_stacks_forget(struct sent_stacks sent, uint64_t key) { abort(); }

struct waits *waits_open(const struct waits_setup *setup, struct error *error) { return refuse(error); }
void waits_close(struct waits *waits) {}
void waits_start(struct waits *waits, const struct id_list *processes, bool held) { abort(); }
void waits_set_copying(const struct waits *waits, bool all, pid_t process) { abort(); }
void waits_take_records(struct waits *waits, const struct wait_reader *reader) { abort(); }
void waits_read(struct waits *waits, uint64_t now_ns, const struct wait_reader *reader) { abort(); }
int waits_descriptor(const struct waits *waits) { abort(); }
void waits_find_sleepers(const struct waits *waits, const struct wait_reader *reader) { abort(); }
void waits_list_sleepers(const struct waits *waits, struct id_list *threads) { abort(); }
bool waits_add_sleeper(const struct waits *waits, const struct wait_thread *thread) { abort(); }
uint64_t waits_since_ns(const struct waits *waits, uint32_t tid) { abort(); }
void waits_remove_sleeper(const struct waits *waits, uint32_t tid) { abort(); }
struct sent_stacks waits_stacks(const struct waits *waits) { abort(); }
uint64_t waits_dropped(const struct waits *waits) { abort(); }
/* clang-format on */
/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */
