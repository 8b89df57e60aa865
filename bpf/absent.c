/* Takes the place of the loaders in a build without libbpf. Nothing opens, so nothing but the
 * closing of NULL is ever called after that. */
#include "bpf/calls.h"
#include "bpf/charge.h"
#include "bpf/filter.h"
#include "bpf/python.h"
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

struct python_probe *python_probe_open(size_t ring_bytes, struct error *error) { error_set(error, false, 0, "this pmutop was built without BPF"); return NULL; }
void python_probe_close(struct python_probe *probe) {}
int python_probe_program(const struct python_probe *probe, bool for_tracepoint) { abort(); }
void python_probe_set_tracepoint_stacks(const struct python_probe *probe, bool on) { abort(); }
int python_probe_descriptor(const struct python_probe *probe) { abort(); }
bool python_probe_add(const struct python_probe *probe, const struct python_program_key *key, const struct python_program *program) { abort(); }
void python_probe_remove(const struct python_probe *probe, const struct python_program_key *key) { abort(); }
void python_probe_take(struct python_probe *probe, python_record_visitor *visit, void *context) { abort(); }
void python_probe_forget_code(const struct python_probe *probe) { abort(); }
bool python_probe_gave_up(const struct python_probe *probe) { abort(); }
uint64_t python_probe_lost(const struct python_probe *probe) { abort(); }

struct call_timer *call_timer_open(const struct call_timer_setup *setup, struct error *error) { return refuse(error); }
void call_timer_close(struct call_timer *timer) {}
bool call_timer_add_counter(const struct call_timer *timer, int cpu, size_t index, int descriptor) { abort(); }
void call_timer_list_members(const struct call_timer *timer, struct id_list *processes) { abort(); }
uint32_t call_timer_births(const struct call_timer *timer) { abort(); }
struct call_probe *call_probe_attach(const struct call_timer *timer, const struct probe_request *request) { abort(); }
void call_probes_detach(struct call_probe *const *probes, size_t count) {}
void call_timer_read(const struct call_timer *timer, uint32_t slot, bool whole, struct call_sums *sums) { abort(); }
void call_timer_zero(const struct call_timer *timer, uint32_t slot) { abort(); }
void call_timer_each_failure(const struct call_timer *timer, failure_visitor *visit, void *context) { abort(); }

struct waits *waits_open(const struct waits_setup *setup, struct error *error) { return refuse(error); }
void waits_close(struct waits *waits) {}
void waits_start(struct waits *waits, const struct id_list *processes, bool held) { abort(); }
void waits_set_copying(const struct waits *waits, bool all, pid_t process) { abort(); }
void waits_take_records(struct waits *waits, const struct wait_reader *reader) { abort(); }
void waits_read(struct waits *waits, uint64_t now_ns, const struct wait_reader *reader) { abort(); }
int waits_descriptor(const struct waits *waits) { abort(); }
void waits_find_sleepers(const struct waits *waits, const struct wait_reader *reader) { abort(); }
bool waits_add_sleeper(const struct waits *waits, const struct wait_thread *thread) { abort(); }
void waits_remove_sleeper(const struct waits *waits, uint32_t tid) { abort(); }
size_t waits_most_stacks(const struct waits *waits) { abort(); }
void waits_forget_stack(const struct waits *waits, uint64_t key) { abort(); }
void waits_prune_members(const struct waits *waits) { abort(); }
uint64_t waits_dropped(const struct waits *waits) { abort(); }
void wait_stack_registers(const struct wait_stack *stack, uint64_t *registers) { abort(); }
/* clang-format on */
/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */
