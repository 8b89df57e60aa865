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
    .object = "[java]",
    .library_objects = (const char *const[]){"libjvm", NULL},
    .library_functions = (const char *const[]){"java.", "jdk.", "sun.", "Java_", NULL},
    .frames = &frames,
};
