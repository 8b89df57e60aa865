#include "base/user/lent.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BIT(capability) (UINT64_C(1) << (capability))

static const uint64_t for_measuring = BIT(CAP_PERFMON) | BIT(CAP_BPF) | BIT(CAP_SYS_ADMIN) |
                                      BIT(CAP_SYS_PTRACE) | BIT(CAP_SYSLOG) | BIT(CAP_IPC_LOCK) |
                                      BIT(CAP_SYS_NICE);

/* Written only before there are threads, and never by the library. */
static uint64_t permitted;

/* For the calling thread alone. To go on with more rights than meant would be worse than to end. */
static void set_capabilities(uint64_t effective)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[] = {
        {(uint32_t)effective, (uint32_t)permitted, 0},
        {(uint32_t)(effective >> 32), (uint32_t)(permitted >> 32), 0}};
    int code = errno;
    if (syscall(SYS_capset, &header, sets) != 0)
        abort();
    errno = code;
}

bool lent_rights_are_held(void)
{
    return getauxval(AT_SECURE) && getuid();
}

void lent_rights_settle(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    if (!lent_rights_are_held())
        return;
    if (setresgid(getgid(), getgid(), getgid()) != 0 ||
        setresuid(getuid(), getuid(), getuid()) != 0)
        abort();
    syscall(SYS_capget, &header, sets);
    permitted = (sets[0].permitted | (uint64_t)sets[1].permitted << 32) & for_measuring;
    set_capabilities(permitted & ~BIT(CAP_SYS_PTRACE));
}

void lent_rights_stop_inspecting(void)
{
    if (permitted & BIT(CAP_SYS_PTRACE))
        set_capabilities(permitted &= ~BIT(CAP_SYS_PTRACE));
}

bool lent_rights_begin_inspection(void)
{
    if (permitted & BIT(CAP_SYS_PTRACE))
        set_capabilities(permitted);
    return permitted & BIT(CAP_SYS_PTRACE);
}

void lent_rights_end_inspection(const bool *has_begun)
{
    if (*has_begun)
        set_capabilities(permitted & ~BIT(CAP_SYS_PTRACE));
}
