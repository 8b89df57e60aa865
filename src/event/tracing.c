#include "event/tracing.h"

#include <errno.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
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
    return fail_fix(error, "use Linux 5.10 or later, built with CONFIG_DEBUG_INFO_BTF");
}

/* 6.1.36 is 6001036. */
static unsigned long version_number(const char *text)
{
    unsigned long number = 0;
    for (int part = 0; part < 3; part++) {
        char *end;
        unsigned long value = strtoul(text, &end, 10);
        number = number * 1000 + MIN(value, 999);
        text = *end == '.' ? end + 1 : "";
    }
    return number;
}

/* Debian's release is always N.N.0, and its package's version, which may have an epoch, has the
 * rest. Any other distribution that hides that rest is taken for N.N.0, which errs on the safe
 * side.
 */
static unsigned long upstream_number(const char *release, const char *version)
{
    unsigned long number = version_number(release);
    const char *package = strstr(version, "Debian ");
    if (!package)
        return number;
    package += strlen("Debian ");
    size_t digits = strspn(package, "0123456789");
    unsigned long packaged = version_number(package + (package[digits] == ':' ? digits + 1 : 0));
    return packaged / 1000 == number / 1000 ? packaged : number;
}

/* From 5.19 on, such a read could wait for the lock on the kernel's mappings, which the interrupted
 * code may hold. 6.4 mended that, and 6.1.36 has the mend. */
bool tracing_reads_can_lock_up(const char *release, const char *version)
{
    unsigned long number = upstream_number(release, version);
    return number >= 5019000 && number < 6004000 && !(number >= 6001036 && number < 6002000);
}

bool tracing_may_read_user_memory(struct error *error)
{
    struct utsname names = {0};
    uname(&names);
    if (!tracing_reads_can_lock_up(names.release, names.version))
        return true;
    error_set(error, false, ENOTSUP,
              "reading them can lock up Linux %s, so use 6.1.36, or 6.4 or later", names.release);
    return false;
}
