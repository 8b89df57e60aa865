#include "symbolize/jit/jvm_attach.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "tasks/procfs.h"

enum { PATIENCE_S = 5, FIRST_WITH_PERF_MAP = 17, LARGEST_COUNTERS = 2 * 1024 * 1024 };

struct jvm {
    pid_t pid, inner_pid;
    int handle;      /* a pidfd, so that the signal cannot reach a later process with its id */
    char folder[64]; /* its /tmp */
};

/* The file of counters that a JVM keeps mapped, for jstat. */
struct counters {
    char *bytes; /* with a zero after them */
    size_t size;
};

static uint32_t number_at(const struct counters *counters, size_t offset)
{
    uint32_t number = 0;
    if (offset + sizeof number <= counters->size)
        memcpy(&number, counters->bytes + offset, sizeof number);
    return number;
}

/* Empty if there is none. */
static const char *counter_text(const struct counters *counters, const char *name)
{
    enum { FIRST_ENTRY_AT = 24, NAME_AT = 4, VALUE_AT = 16 };
    for (size_t entry = number_at(counters, FIRST_ENTRY_AT); number_at(counters, entry);
         entry += number_at(counters, entry)) {
        size_t name_at = entry + number_at(counters, entry + NAME_AT);
        size_t value_at = entry + number_at(counters, entry + VALUE_AT);
        if (MAX(name_at, value_at) < counters->size && text_equal(counters->bytes + name_at, name))
            return counters->bytes + value_at;
    }
    return "";
}

static enum jvm_answer refuse(struct error *error, const char *cause)
{
    error_set(error, false, 0, "%s", cause);
    return JVM_WILL_NOT;
}

/* JVM_WROTE if nothing speaks against asking. */
static enum jvm_answer check_counters(const struct jvm *jvm, struct error *error)
{
    enum { HAS_STARTED_AT = 7 };
    char name[32];
    char path[PATH_MAX];
    text_format(name, sizeof name, "/%d", jvm->inner_pid);
    AUTO_CLOSE int file = procfs_find_mapping(jvm->pid, "/hsperfdata_", name, path, sizeof path)
                              ? file_open_regular("/proc/%d/root%s", jvm->pid, path)
                              : -1;
    if (file < 0) {
        refuse(error,
               "without its hsperfdata file there is no telling whether it takes the signal");
        error_set_fix(error, "run once: jcmd %d Compiler.perfmap", jvm->pid);
        return JVM_WILL_NOT;
    }
    AUTO_FREE char *bytes = memory_zeroed(LARGEST_COUNTERS + 1, 1);
    ssize_t size = read(file, bytes, LARGEST_COUNTERS);
    struct counters counters = {bytes, (size_t)MAX(size, 0)};
    if (!bytes[HAS_STARTED_AT])
        return JVM_NOT_YET;
    if (*counter_text(&counters, "sun.rt.jvmCapabilities") != '1') {
        refuse(error, "attaching to it is disabled");
        error_set_fix(error, "start it without -XX:+DisableAttachMechanism");
        return JVM_WILL_NOT;
    }
    const char *version = counter_text(&counters, "java.property.java.vm.specification.version");
    return strtol(version, NULL, 10) < FIRST_WITH_PERF_MAP
               ? refuse(error, "it is older than Java 17, which has no perf map")
               : JVM_WROTE;
}

/* -1 unless the JVM itself listens there. */
static int connect_to(const struct jvm *jvm)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct timeval patience = {PATIENCE_S, 0};
    struct ucred peer;
    text_format(address.sun_path, sizeof address.sun_path, "%s/.java_pid%d", jvm->folder,
                jvm->inner_pid);
    AUTO_CLOSE int channel = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(channel, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    bool is_its =
        connect(channel, (const struct sockaddr *)&address, sizeof address) == 0 &&
        getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
        peer.pid == jvm->pid;
    return is_its ? take_descriptor(&channel) : -1;
}

static int wait_for_listener(const struct jvm *jvm)
{
    uint64_t deadline_ns = clock_now_ns() + PATIENCE_S * NS_PER_S;
    int channel;
    while ((channel = connect_to(jvm)) < 0 && procfs_exists(jvm->pid) &&
           clock_now_ns() < deadline_ns)
        usleep(5000);
    return channel;
}

static bool handles_quit(pid_t pid)
{
    char mask[64];
    procfs_status_text(pid, "SigCgt:", mask, sizeof mask);
    return strtoull(mask, NULL, 16) >> (SIGQUIT - 1) & 1;
}

/* The signal means "attach" only while a certain file exists, and belongs to the JVM's user. If
 * there is no answer the file stays, as the signal may still be on its way. */
static enum jvm_answer start_listener(const struct jvm *jvm, int *channel, struct error *error)
{
    char trigger[128];
    if (!handles_quit(jvm->pid))
        return refuse(error, "it does not handle the signal that starts attaching");
    text_format(trigger, sizeof trigger, "%s/.attach_pid%d", jvm->folder, jvm->inner_pid);
    unlink(trigger);
    AUTO_CLOSE int file = open(trigger, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0 || fchown(file, procfs_user_of(jvm->pid), (gid_t)-1) != 0 ||
        syscall(SYS_pidfd_send_signal, jvm->handle, SIGQUIT, NULL, 0) != 0) {
        error_set_system(error, "it cannot be attached to");
        unlink(trigger);
        return JVM_WILL_NOT;
    }
    *channel = wait_for_listener(jvm);
    if (*channel < 0 && procfs_exists(jvm->pid))
        return refuse(error, "it did not answer the signal to attach");
    unlink(trigger);
    return *channel < 0 ? JVM_IS_NONE : JVM_WROTE;
}

/* The protocol's version, a command and three arguments. The answer starts with a status. */
static enum jvm_answer request_map(const struct jvm *jvm, int channel, struct error *error)
{
    static const char request[] = "1\0jcmd\0Compiler.perfmap\0\0";
    char answer[256] = "";
    if (send(channel, request, sizeof request, MSG_NOSIGNAL) == sizeof request &&
        recv(channel, answer, sizeof answer - 1, MSG_WAITALL) < 0 && errno == EAGAIN)
        return JVM_NOT_YET;
    if (text_starts_with(answer, "0\n"))
        return JVM_WROTE;
    if (!*answer && !handles_quit(jvm->pid))
        return JVM_IS_NONE; /* it has just ended */
    error_set(error, false, 0, "it refused the request");
    error_set_fix(error, "as its user, run: jcmd %d Compiler.perfmap", jvm->pid);
    return JVM_WILL_NOT;
}

enum jvm_answer jvm_ask_for_map(pid_t pid, struct error *error)
{
    char path[PATH_MAX];
    struct task_status status;
    AUTO_CLOSE int handle = (int)syscall(SYS_pidfd_open, pid, 0);
    struct jvm jvm = {pid, procfs_inner_pid(pid), handle, ""};
    text_format(jvm.folder, sizeof jvm.folder, "/proc/%d/root/tmp", pid);
    if (!procfs_find_mapping(pid, "/libjvm.so", "", path, sizeof path) ||
        !procfs_status(pid, &status))
        return JVM_IS_NONE;
    if (status.state == 'T' || status.state == 't')
        return JVM_NOT_YET;
    AUTO_CLOSE int channel = connect_to(&jvm);
    enum jvm_answer answer = channel < 0 ? check_counters(&jvm, error) : JVM_WROTE;
    if (answer == JVM_WROTE && channel < 0)
        answer = start_listener(&jvm, &channel, error);
    return answer == JVM_WROTE ? request_map(&jvm, channel, error) : answer;
}
