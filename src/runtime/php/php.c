#include "runtime/php/php.h"

#include "base/text.h"
#include "runtime/php/file.h"
#include "runtime/script_names.h"

static bool is_command(const char *name)
{
    return runtime_is_versioned_name(name, "php") || runtime_is_versioned_name(name, "php-fpm") ||
           runtime_is_versioned_name(name, "php-cgi");
}

/* Any program may have PHP built in, but of the libraries only its own is looked at. */
static bool may_be_in(const char *path)
{
    return !strstr(text_base_name(path), ".so") || php_is_own_file(path);
}

static void note_unknown_version(unsigned version, struct notes *notes)
{
    char number[32] = "";
    if (version)
        text_format(number, sizeof number, " %u.%u", version / 100, version % 100);
    notes_set(notes, "php version",
              "the functions of this PHP%s are not shown: pmutop reads 64-bit PHP %d.%d to %d.%d",
              number, PHP_OLDEST / 100, PHP_OLDEST % 100, PHP_NEWEST / 100, PHP_NEWEST % 100);
}

/* From 8.4 on, a closure's name has that of the method around it. */
static void spell(const struct script_texts *texts, char *name, size_t room)
{
    const char *own = texts->of[SCRIPT_NAME];
    const char *class = texts->of[SCRIPT_CLASS];
    if (*class && !text_starts_with(own, "{closure:"))
        text_format(name, room, "%s::%s", class,
                    text_ends_with(own, "\\{closure}") ? "{closure}" : own);
    else
        text_copy(name, room, *own ? own : "{main}");
}

static enum naming_result name_frame(struct naming *naming, const struct runtime_frame *frame)
{
    return script_name_frame(naming, frame, spell);
}

/* All of it is written in C. */
static bool is_library_path(const char *path)
{
    return text_equal(path, SCRIPT_BUILT_IN);
}

static const struct frame_support frames = {
    .walker = WALKER_PHP,
    .title = "PHP",
    .instead = "Until then, the interpreter's are",
    .depth_advice =
        "PHP's stacks end at 512 frames, and deep C stacks need --call-graph dwarf,65528",
    .has_lineless_jit = true,
    .has_shared_ids = true,
    .is_command = is_command,
    .may_be_in = may_be_in,
    .is_own_file = php_is_own_file,
    .read_file = php_read_file,
    .note_unknown_version = note_unknown_version,
    .name_frame = name_frame,
};

const struct runtime php_runtime = {
    .heap_limits = "PHP keeps its values by itself, so their rows say only who first touched a "
                   "page. With USE_ZEND_ALLOC=0 they have their owners",
    .object = "[php]",
    .evaluator = PHP_EVALUATOR,
    .unread_advice = "PHP's own functions are in a recording that `sudo pmutop record` makes",
    .is_library_path = is_library_path,
    .package_folder = "/vendor/",
    .frames = &frames,
};
