#include "runtime/hotspot/hotspot.h"

#include "base/text.h"
#include "runtime/hotspot/methods.h"
#include "runtime/hotspot/structures.h"

static bool is_command(const char *name)
{
    return text_list_has("java,javac,jshell,mvn,gradle,gradlew,sbt,kotlin,scala", name);
}

static bool is_own_file(const char *path)
{
    return text_starts_with(text_base_name(path), "libjvm.so");
}

static void note_unknown_version(unsigned version, struct notes *notes)
{
    char name[32] = "JVM";
    if (version)
        text_format(name, sizeof name, "Java %u", version);
    notes_set(notes, "java version",
              "the methods of this %s are not shown: pmutop reads 64-bit HotSpot %d to %d. %s",
              name, HOTSPOT_OLDEST_VERSION, HOTSPOT_NEWEST_VERSION,
              version > HOTSPOT_NEWEST_VERSION
                  ? "Start it with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"
                  : "Run it on one of those, or with an agent that writes a perf map");
}

static bool is_under(const struct runtime_wait *wait, const char *part)
{
    for (size_t i = wait->native_count; i < wait->count; i++)
        if (strstr(wait->symbols[i], part))
            return true;
    return false;
}

/* To the kernel they are all one futex. A method that is not native waits inside the JVM only for a
 * monitor, or for the end of a safepoint. */
static enum wait_kind wait_kind(const struct runtime_wait *wait)
{
    const char *method = wait->symbols[wait->native_count];
    if ((wait->kind != WAIT_LOCK && wait->kind != WAIT_CONDITION) || !wait->is_in_libraries)
        return wait->kind;
    if (text_starts_with(method, "java.lang.Thread.sleep"))
        return WAIT_SLEEP;
    if (wait->has_ended &&
        (is_under(wait, "FutureTask.get") || is_under(wait, "CompletableFuture.waitingGet")))
        return WAIT_LOCK; /* for a result, and so not for work */
    if (text_ends_with(method, ".Unsafe.park"))
        return !is_under(wait, "ConditionObject") &&
                       (is_under(wait, ".locks.Reentrant") || is_under(wait, ".Semaphore"))
                   ? WAIT_LOCK
                   : WAIT_CONDITION;
    if (text_starts_with(method, "java.lang.Object.wait") ||
        text_starts_with(method, "java.lang.ref.Reference.waitFor"))
        return WAIT_CONDITION;
    return text_equal(wait->waker, "VM Thread") ? WAIT_GC : wait->has_line ? WAIT_LOCK : wait->kind;
}

static const struct frame_support frames = {
    .walker = WALKER_HOTSPOT,
    .title = "Java",
    .most_threads = HOTSPOT_MOST_THREADS,
    .depth_advice = "Java's stacks end at 512 frames, and without sudo where the copy of the "
                    "stack does: use --call-graph dwarf,65528",
    .compiles = true,
    .is_command = is_command,
    .may_be_in = is_own_file,
    .is_own_file = is_own_file,
    .read_file = hotspot_read_file,
    .note_unknown_version = note_unknown_version,
    .name_frame = hotspot_name_frame,
    .open_codes = hotspot_methods_open,
    .close_codes = hotspot_methods_close,
    .codes_bytes = hotspot_methods_bytes,
};

const struct runtime hotspot_runtime = {
    .heap_limits =
        "Java's objects have no owners here: rows show its native memory, and who first touched "
        "its heap as that grew. For the objects, use jcmd PID GC.class_histogram",
    .object = "[java]",
    .library_objects =
        (const char *const[]){"libjvm.", "libjava.", "libjli.", "libnio.", "libnet.", NULL},
    .library_functions = (const char *const[]){"java.", "javax.", "jdk.", "sun.", "com.sun.net.",
                                               "kotlin.", "scala.", "Java_", NULL},
    /* A class does not say which archive it is from. */
    .package_functions =
        (const char *const[]){"jakarta.", "org.apache.", "org.springframework.", "org.eclipse.",
                              "org.hibernate.", "org.postgresql.", "com.mysql.", "com.zaxxer.",
                              "com.google.", "io.netty.", "io.grpc.", "okhttp3.", "okio.",
                              "kotlinx.", NULL},
    .wait_kind = wait_kind,
    .frames = &frames,
    .tasks = &(const struct task_support){.unseen = "Java's virtual threads", .first_version = 21},
};
