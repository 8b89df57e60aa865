#include "event/tracing.h"

#include <errno.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"

int tracing_try(void)
{
    static const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV},
                                                  {.code = BPF_JMP | BPF_EXIT}};
    union bpf_attr attr;
    if (!PMUTOP_HAS_BPF)
        return ENOSYS;
    memset(&attr, 0, sizeof attr);
    attr.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
    attr.insns = (uintptr_t)return_zero;
    attr.insn_cnt = COUNT_OF(return_zero);
    attr.license = (uintptr_t) "Dual MIT/GPL";
    AUTO_CLOSE int program = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof attr);
    if (program < 0)
        return errno;
    return access("/sys/kernel/btf/vmlinux", R_OK) == 0 ? 0 : ENOENT;
}

bool tracing_explain_absence(struct error *error)
{
    error_set(error, false, ENOSYS, "this pmutop was built without BPF");
    return fail_fix(error, "build it with libbpf 1.0 or later");
}

bool tracing_explain(const char *feature, int code, struct error *error)
{
    if (!PMUTOP_HAS_BPF)
        return tracing_explain_absence(error);
    int basic = tracing_try();
    if (basic == EPERM || basic == EACCES) {
        error_set(error, false, EACCES, "%s needs BPF, which this user may not load", feature);
        return fail_fix(error, "run with sudo, or with CAP_BPF and CAP_PERFMON");
    }
    errno = code;
    error_set_system(error, "%s needs BPF, and this kernel did not load its program", feature);
    return fail_fix(error, "use Linux 5.15 or later, built with CONFIG_DEBUG_INFO_BTF");
}
