#include "event/records/records.h"

#include <errno.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/text.h"
#include "event/trial.h"

#define WITHOUT_MEMORY_EVENTS                                                                      \
    "page-faults has addresses everywhere, and --sort type works for any event"

bool event_is_fault(const struct event *event)
{
    struct event_code code = event->parts[0].code;
    return code.type == PERF_TYPE_SOFTWARE && (code.config[0] == PERF_COUNT_SW_PAGE_FAULTS ||
                                               code.config[0] == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
                                               code.config[0] == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

uint64_t event_access_fields(const struct event *event)
{
    if (event->samples_memory || (event_is_hardware(event) && event->modifiers.precise &&
                                  !event->modifiers.precise_by_default))
        return PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
    return event_is_fault(event) ? PERF_SAMPLE_ADDR : 0;
}

static bool offers(const struct pmus *pmus, const char *name)
{
    ARRAY_EACH(pmu, pmus->list) {
        if (pmu->core ? pmu_has_event(pmu, name) : text_equal(pmu->name, name))
            return true;
    }
    return false;
}

/* Before Linux 6.1 it opens, and gives neither addresses, levels nor latencies. From 6.14 on it
 * can keep to user space, if it is asked to filter in software. */
static const char *memory_event_of_ibs(const struct pmus *pmus, struct error *error)
{
    struct utsname names = {0};
    uname(&names);
    if (strverscmp(names.release, "6.1") < 0) {
        error_set(error, false, ENOENT,
                  "this machine cannot sample loads and stores: AMD's IBS gives their addresses "
                  "from Linux 6.1 on");
        error_set_fix(error, WITHOUT_MEMORY_EVENTS);
        return NULL;
    }
    char bits[32];
    ARRAY_EACH(pmu, pmus->list) {
        if (text_equal(pmu->name, "ibs_op") &&
            file_read(bits, sizeof bits, "%s/format/swfilt", pmu->directory))
            return "ibs_op/swfilt=1,name=mem/";
    }
    return "ibs_op/name=mem/";
}

/* From Sapphire Rapids on, loads tell their source only in a group with a certain leader. Level 3
 * of precision has a counter there that they cannot use. */
const char *memory_events(const struct pmus *pmus, struct error *error)
{
#define LOADS "cpu/mem-loads,ldlat=30,name=mem-loads/pp"
#define STORES "cpu/mem-stores,name=mem-stores/pp"
    if (offers(pmus, "mem-loads-aux"))
        return "{cpu/mem-loads-aux,name=mem-loads-aux/," LOADS "}," STORES;
    if (offers(pmus, "mem-loads"))
        return offers(pmus, "mem-stores") ? LOADS "," STORES : LOADS;
    if (offers(pmus, "ibs_op"))
        return memory_event_of_ibs(pmus, error);
    error_set(error, false, ENOENT, "this machine cannot sample loads and stores: %s",
              machine_has_counters() ? "that takes Intel's load latency or AMD's IBS"
                                     : machine_counters_missing_reason());
    error_set_fix(error, WITHOUT_MEMORY_EVENTS);
    return NULL;
}

bool event_name_is_helper(const char *name)
{
    return strstr(name, "mem-loads-aux") != NULL;
}

bool branch_type_parse(const char *list, uint64_t *type, struct error *error)
{
    /* In the order of their bits. */
    static const char *const names[] = {"u",         "k",        "hv",       "any",   "any_call",
                                        "any_ret",   "ind_call", "abort_tx", "in_tx", "no_tx",
                                        "cond",      "stack",    "ind_jmp",  "call",  "no_flags",
                                        "no_cycles", "save_type"};
    const uint64_t modifiers = PERF_SAMPLE_BRANCH_PLM_ALL | PERF_SAMPLE_BRANCH_NO_FLAGS |
                               PERF_SAMPLE_BRANCH_NO_CYCLES | PERF_SAMPLE_BRANCH_TYPE_SAVE;
    AUTO_FREE char *copy = memory_copy_string(list);
    *type = 0;
    for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
        size_t bit = 0;
        name = text_trim(name);
        while (bit < COUNT_OF(names) && !text_equal(name, names[bit]))
            bit++;
        if (bit == COUNT_OF(names)) {
            error_set(error, true, 0, "unknown kind of branch '%s'", name);
            return fail_fix(error, "the kinds are any, cond, call, any_call, ind_call, any_ret and "
                                   "ind_jmp; u and k keep those of user space or the kernel");
        }
        *type |= UINT64_C(1) << bit;
    }
    *type |= *type & ~modifiers ? 0 : PERF_SAMPLE_BRANCH_ANY;
    return true;
}

bool branch_type_lists_branches(uint64_t type)
{
    return type && !(type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

bool event_check_branches(const struct event *event, struct error *error)
{
    struct perf_event_attr attr = event_attr(event, 0);
    attr.sample_period = TRIAL_PERIOD;
    attr.sample_type = PERF_SAMPLE_BRANCH_STACK;
    attr.branch_sample_type = event->branch_type;
    int code = event_is_hardware(event) ? event_try(event, attr, (struct scope){SCOPE_TASK, 0})
                                        : EOPNOTSUPP;
    if (!code)
        return true;
    if (code == EACCES || code == EPERM)
        return event_explain(event, &attr, (struct scope){SCOPE_TASK, 0}, code, error);
    bool lists = branch_type_lists_branches(event->branch_type);
    error_set(error, false, EOPNOTSUPP, "%s takes no %s here: %s", event->name,
              lists ? "branch records" : "records of calls",
              !machine_has_counters()     ? machine_counters_missing_reason()
              : !event_is_hardware(event) ? "only hardware events do"
              : lists ? "they need Intel's LBR, AMD's LbrV2 or Arm's BRBE, and a kind that it has"
                      : "they need Intel's LBR, from Haswell on");
    if (!lists)
        return fail_fix(error, "-g takes stacks on any machine");
    return machine_has_counters() &&
           fail_fix(error, "`-e branch-misses --sort branch` gives an estimate");
}
