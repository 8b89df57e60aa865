#include "runtime/v8/layout.h"

#include "base/text.h"
#include "symbolize/dwarf/registers.h"

struct constant {
    const char *name; /* after "v8dbg_". With "__" at its end, any type's name may follow */
    uint16_t *value;
    enum { NEEDED, OPTIONAL } need;
};

struct constants {
    const struct runtime_file *file;
    const struct constant *items;
    size_t count;
};

static bool take_constant(void *context, const char *symbol_name, const GElf_Sym *symbol)
{
    const struct constants *constants = context;
    const char *name = symbol_name + strlen("v8dbg_");
    for (const struct constant *each = constants->items; each < constants->items + constants->count;
         each++)
        if (text_ends_with(each->name, "__") ? text_starts_with(name, each->name)
                                             : text_equal(name, each->name))
            runtime_file_read(constants->file, symbol->st_value, each->value, sizeof *each->value);
    return true;
}

static bool read_constants(const struct runtime_file *file, struct v8_layout *layout,
                           struct v8_facts *facts)
{
    uint16_t word_bytes = 0;
    uint16_t wasm_frame = 0;
    const struct constant items[] = {
        {"TaggedSize", &word_bytes, NEEDED},
        {"frametype_WasmFrame", &wasm_frame, OPTIONAL},
        {"type_JSFunction__", &layout->first_function_type, NEEDED},
        {"type_SharedFunctionInfo__", &layout->shared_type, NEEDED},
        {"type_BytecodeArray__", &layout->bytecode_type, NEEDED},
        {"type_Code__", &facts->code_type, NEEDED},
        {"type_InstructionStream__", &facts->stream_type, OPTIONAL},
        {"type_ScopeInfo__", &facts->scope_type, NEEDED},
        {"type_Script__", &facts->script_type, NEEDED},
        {"type_DebugInfo__", &facts->debug_info_type, NEEDED},
        {"type_InterpreterData__", &facts->interpreter_data_type, NEEDED},
        {"type_Oddball__", &facts->oddball_type, NEEDED},
        {"type_ByteArray__", &facts->bytes_type, NEEDED},
        {"type_TrustedByteArray__", &facts->trusted_bytes_type, OPTIONAL},
        {"class_JSFunction__shared__", &layout->function_shared, NEEDED},
        {"class_SharedFunctionInfo__name_or_scope_info__", &facts->shared_name, NEEDED},
        {"class_BytecodeArray__data__", &layout->bytecode_start, NEEDED},
        {"CodeKindInterpretedFunction", &facts->first_function_kind, NEEDED},
        {"class_Code__flags__", &facts->code_flags, OPTIONAL},
        {"class_Code__instruction_size__", &facts->code_size, OPTIONAL},
        {"class_Code__instruction_start__", &facts->stream_start, OPTIONAL},
        {"scopeinfo_idx_first_vars", &facts->scope_first_local, NEEDED},
        {"DeoptimizationDataLiteralArrayIndex", &facts->deopt_literals, OPTIONAL},
    };
    runtime_file_each_symbol(file, "v8dbg_", take_constant,
                             &(struct constants){file, items, COUNT_OF(items)});
    for (size_t i = 0; i < COUNT_OF(items); i++)
        if (!*items[i].value && items[i].need == NEEDED)
            return false;
    layout->wasm_marker = (__u8)(2 * wasm_frame);
    return word_bytes == sizeof(uint64_t); /* else its pointers are compressed */
}

static void add_code_layout(unsigned version, struct v8_layout *layout, struct v8_facts *facts)
{
    bool has_relocations_first = version < V8_OF_NODE_22;
    layout->code_data = has_relocations_first ? 16 : 8;
    facts->code_positions = layout->code_data + 8;
    if (!facts->stream_type) {
        facts->stream_type = facts->code_type;
    } else {
        facts->stream_code = 8;
        facts->stream_start = has_relocations_first ? 16 : 32;
    }
    if (!facts->code_flags)
        facts->code_flags = 48;
    if (!facts->code_size)
        facts->code_size = 56;
    if (!facts->deopt_literals)
        facts->deopt_literals = 2;
    facts->deopt_shared = facts->deopt_literals + 4;
}

/* Registers go by their places among those that the kernel saves. */
static void add_registers(struct v8_layout *layout)
{
    layout->is_arm = architecture_native()->has_link_register;
    layout->function_register = layout->is_arm ? 1 : 14;
    layout->bytecode_register = layout->is_arm ? 20 : 3;
    layout->offset_register = layout->is_arm ? 19 : 8;
    layout->entry_exit = layout->is_arm ? 24 : 64;
}

static bool is_known(unsigned version)
{
    return version == V8_OF_NODE_18 || version == V8_OF_NODE_20 || version == V8_OF_NODE_22 ||
           version == V8_OF_NODE_24 || version == V8_OF_NODE_25 || version == V8_OF_NODE_26;
}

bool v8_layout_read(const struct runtime_file *file, unsigned version, struct v8_layout *layout,
                    struct v8_facts *facts)
{
    enum { CONSTRUCTOR_TYPES = 15 }; /* of classes, promises and arrays, which follow */
    if (!is_known(version) || !file->is_native || !read_constants(file, layout, facts))
        return false;
    facts->version = (uint16_t)version;
    layout->last_function_type = layout->first_function_type + CONSTRUCTOR_TYPES;
    layout->shared_script = facts->shared_name + 16;
    layout->shared_literal = facts->shared_name + 36;
    layout->page_flags = version < V8_OF_NODE_22 ? 8 : 0;
    layout->page_has_metadata = version > V8_OF_NODE_22;
    facts->bytecode_positions = version < V8_OF_NODE_22 ? 32 : 24;
    add_code_layout(version, layout, facts);
    add_registers(layout);
    return true;
}
