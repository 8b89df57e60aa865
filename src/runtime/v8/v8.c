#include "runtime/v8/v8.h"

#include "base/text.h"
#include "runtime/v8/code.h"
#include "runtime/v8/file.h"

static bool is_command(const char *name)
{
    return runtime_is_versioned_name(name, "node") || text_list_has("nodejs,npm,npx", name);
}

static bool is_own_file(const char *path)
{
    const char *name = text_base_name(path);
    return text_starts_with(name, "node") || text_starts_with(name, "libnode.");
}

/* A program that is packed with Node.js can have any name. */
static bool may_be_in(const char *path)
{
    return !strstr(text_base_name(path), ".so") || is_own_file(path);
}

static void note_unknown_version(unsigned version, struct notes *notes)
{
    notes_set(notes, "v8 version",
              "the JavaScript functions of this build of V8 %u.%u are not shown: pmutop reads "
              "Node.js 18, 20, 22 and 24 to 26. Start it with --perf-basic-prof",
              version / 100, version % 100);
}

static bool is_library_path(const char *path)
{
    return text_starts_with(path, "node:");
}

/* False if other code has taken the place of what the walker saw. */
static bool find_code(const struct v8_heap *heap, const struct runtime_frame *frame,
                      uint64_t address, struct v8_code *code)
{
    __u64 bytes[V8_DIGEST_BYTES / sizeof(__u64)];
    return process_read(heap->memory, address - sizeof bytes / 2, bytes, sizeof bytes) &&
           v8_digest(bytes) == (uint32_t)frame->mark >> V8_DIGEST_SHIFT &&
           v8_code_find(heap, address, code);
}

static enum naming_result done_if(bool is_named)
{
    return is_named ? NAMING_DONE : NAMING_FAILED;
}

/* `shared` is 0 if the frame has no function, or that has gone. */
static enum naming_result name_compiled(const struct v8_question *question,
                                        const struct runtime_frame *frame, uint64_t shared)
{
    const struct v8_heap *heap = &question->heap;
    uint64_t address =
        (uint64_t)(uint16_t)(frame->mark >> V8_UPPER_HALF_SHIFT) << 32 | (uint32_t)frame->offset;
    bool is_after_call = (frame->mark & V8_PLACE_MASK) == V8_AFTER_CALL;
    bool is_sure = frame->code != V8_NO_FUNCTION && !(frame->mark & V8_IN_DOUBT);
    struct v8_code code;
    if (!find_code(heap, frame, address, &code))
        return done_if(is_sure && v8_add_by_id(question, frame->code));
    if (shared && v8_code_is_of(heap, &code, shared))
        return done_if(v8_code_add_functions(question, &code, shared, address, is_after_call));
    /* Code that has no frame at this instruction runs on its caller's. If it has one, it has taken
     * the place of code that looked the same. */
    bool is_callee = shared && is_sure && !is_after_call && code.kind == V8_OPTIMIZED &&
                     !v8_code_is_framed(heap, &code, address);
    if (is_sure && !is_callee)
        return done_if(v8_add_by_id(question, frame->code));
    if (code.kind != V8_OPTIMIZED)
        return done_if(code.kind == V8_STUB);
    if (!v8_code_add_functions(question, &code, code.shared, address, is_after_call) ||
        (is_callee && !v8_add_by_id(question, frame->code)))
        return NAMING_FAILED;
    if (!is_callee && (frame->mark & V8_PLACE_MASK) == V8_AT_INSTRUCTION &&
        v8_code_is_frameless(heap, &code, address))
        naming_add(question->naming, naming_function(question->naming, "", "", 0), 0);
    /* Nothing in the frame tells this code from the next that will look the same. */
    return NAMING_FOR_NOW;
}

static enum naming_result name_frame(struct naming *naming, const struct runtime_frame *frame)
{
    struct v8_question question = {naming, {.memory = &naming->memory}};
    memcpy(&question.heap.layout, naming->interpreter->layout, sizeof question.heap.layout);
    memcpy(&question.heap.facts, naming->interpreter->facts, sizeof question.heap.facts);
    if (frame->code == V8_WEB_ASSEMBLY) {
        naming_add(naming, naming_function(naming, "", "<wasm>", 0), 0);
        return NAMING_DONE;
    }
    enum v8_place place = frame->mark & V8_PLACE_MASK;
    uint64_t shared = v8_shared_of_id(frame->code);
    if (v8_id_of_function(&question.heap, shared) != frame->code)
        shared = 0;
    if (place == V8_AFTER_CALL || place == V8_AT_INSTRUCTION ||
        (frame->mark & (V8_PLACE_MASK | V8_IN_DOUBT)) == V8_AT_EDGE)
        return name_compiled(&question, frame, shared);
    return done_if(shared && place == V8_IN_BYTECODE
                       ? v8_add_at_bytecode(&question, shared, frame->offset)
                       : v8_add_by_id(&question, frame->code));
}

static const struct frame_support frames = {
    .walker = WALKER_V8,
    .title = "JavaScript",
    .instead = "Or start Node.js with --perf-basic-prof",
    .depth_advice = "JavaScript's stacks end at 512 frames, and in assembly that cannot be unwound",
    .compiles = true,
    .is_command = is_command,
    .may_be_in = may_be_in,
    .is_own_file = is_own_file,
    .read_file = v8_read_file,
    .note_unknown_version = note_unknown_version,
    .name_frame = name_frame,
    .open_codes = v8_functions_open,
    .close_codes = v8_functions_close,
    .codes_bytes = v8_functions_bytes,
};

const struct runtime v8_runtime = {
    .heap_limits =
        "JavaScript's objects have no owners here: rows show buffers and other native memory, and "
        "who first touched its heap as that grew. For the objects, use node --heap-prof",
    .object = "[js]",
    .library_objects = (const char *const[]){"libnode.", "libuv.", NULL},
    .library_functions = (const char *const[]){"v8::", "node::", "Builtins_", "uv_", NULL},
    .is_library_path = is_library_path,
    .runs_in_event_loop = true,
    .package_folder = "/node_modules/",
    .frames = &frames,
    .tasks = &(const struct task_support){.unseen = "JavaScript's promises and callbacks"},
};
