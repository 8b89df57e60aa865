#include "runtime/ruby/ruby.h"

#include <ctype.h>

#include "base/text.h"
#include "runtime/ruby/file.h"
#include "runtime/script_names.h"

static bool is_command(const char *name)
{
    return runtime_is_versioned_name(name, "ruby");
}

/* Any program may have Ruby built in, but of the libraries only its own is looked at. */
static bool may_be_in(const char *path)
{
    return !strstr(text_base_name(path), ".so") || ruby_is_own_file(path);
}

static void note_unknown_version(unsigned version, struct notes *notes)
{
    char number[32] = "";
    if (version)
        text_format(number, sizeof number, " %u.%u", version / 100, version % 100);
    notes_set(
        notes, "ruby version",
        "the functions of this Ruby%s are not shown: pmutop reads 64-bit CRuby %d.%d to %d.%d",
        number, RUBY_OLDEST / 100, RUBY_OLDEST % 100, RUBY_NEWEST / 100, RUBY_NEWEST % 100);
}

/* As a backtrace does from 3.4 on: "block in Shop::Cart#add". A class that has no name of its own
 * goes by its address, which is left out. */
static void spell(const struct script_texts *texts, char *name, size_t room)
{
    const char *own = texts->of[SCRIPT_NAME];
    const char *class = texts->of[SCRIPT_CLASS];
    const char *label = *texts->of[SCRIPT_LABEL] ? texts->of[SCRIPT_LABEL] : own;
    bool is_method = *own != '<' || !isalpha((unsigned char)own[1]);
    if (*class && *class != '#' && is_method && text_ends_with(label, own))
        text_format(name, room, "%.*s%s%c%s", (int)(strlen(label) - strlen(own)), label, class,
                    texts->is_of_class ? '.' : '#', own);
    else
        text_copy(name, room, label);
}

static enum naming_result name_frame(struct naming *naming, const struct runtime_frame *frame)
{
    return script_name_frame(naming, frame, spell);
}

/* It lies in a folder such as ruby/3.1.0, with its extensions. Gems are in ruby/gems/3.1.0. */
static bool is_library_path(const char *path)
{
    const char *folder = strstr(path, "/ruby/");
    const char *version = folder ? folder + strlen("/ruby/") : "";
    size_t length = strspn(version, "0123456789.");
    return text_equal(path, SCRIPT_BUILT_IN) || text_starts_with(path, "<internal:") ||
           (length && version[length] == '/' && !strstr(version, "/gems/"));
}

/* Ruby waits in methods that are written in C, and have no line. In any other it waits for its
 * interpreter's lock. */
static enum wait_kind wait_kind(const struct runtime_wait *wait)
{
    if (text_ends_with(wait->symbols[wait->native_count], "sleep") && !wait->has_line)
        return WAIT_SLEEP;
    return wait->has_line && wait->is_in_libraries && wait->count == wait->native_count + 1
               ? WAIT_GIL
               : wait->kind;
}

static const struct frame_support frames = {
    .walker = WALKER_RUBY,
    .title = "Ruby",
    .instead = "Until then, the interpreter's are",
    .depth_advice =
        "Ruby's stacks end at 512 frames, and deep C stacks need --call-graph dwarf,65528",
    .has_lineless_jit = true,
    .has_shared_ids = true,
    .is_command = is_command,
    .may_be_in = may_be_in,
    .is_own_file = ruby_is_own_file,
    .read_file = ruby_read_file,
    .note_unknown_version = note_unknown_version,
    .name_frame = name_frame,
};

const struct runtime ruby_runtime = {
    .heap_limits = "Ruby's long strings, arrays and hashes have their owners here, but its object "
                   "slots say only who first touched a page. For those, use ObjectSpace.dump_all",
    .object = "[ruby]",
    .evaluator = RUBY_INNER_LOOP,
    .unread_advice = "Ruby's own functions are in a recording that `sudo pmutop record` makes",
    .library_objects = (const char *const[]){"libruby", NULL},
    .is_library_path = is_library_path,
    .wait_kind = wait_kind,
    .package_folder = "/gems/",
    .frames = &frames,
};
