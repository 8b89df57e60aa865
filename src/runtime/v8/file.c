#include "runtime/v8/file.h"

#include "runtime/v8/layout.h"

#define INTERNAL "_ZN2v88internal"

/* 0 if it cannot be read. */
static uint64_t number_at(const struct runtime_file *file, uint64_t address, size_t size)
{
    uint64_t number = 0;
    return address && runtime_file_read(file, address, &number, size) ? number : 0;
}

static uint64_t variable(const struct runtime_file *file, const char *name)
{
    return number_at(file, runtime_file_symbol(file, name), sizeof(uint32_t));
}

/* These two follow a function that only returns a constant or a variable. 0 for any other. */
static uint64_t result_on_x86(const struct runtime_file *file, uint64_t pc)
{
    enum { MOST_INSTRUCTIONS = 8, RETURN = 0xc3, CONSTANT = 0xb8, WIDE = 0x48, ADDRESS = 0x8d };
    enum { LOAD = 0x8b, FROM_RAX = 0, FROM_PC = 5, BRANCH_TARGET = 0x1e0ff3 };
    uint64_t value = 0;
    for (int i = 0; i < MOST_INSTRUCTIONS; i++) {
        bool is_wide = number_at(file, pc, 1) == WIDE;
        pc += is_wide;
        uint64_t code = number_at(file, pc, sizeof code);
        uint8_t operation = (uint8_t)code;
        uint8_t operand = (uint8_t)(code >> 8);
        if (operation == RETURN)
            return value;
        if ((code & 0xffffff) == BRANCH_TARGET) {
            pc += 4;
        } else if (operation == CONSTANT) {
            value = (uint32_t)(code >> 8);
            pc += 5;
        } else if ((operation == ADDRESS || operation == LOAD) &&
                   (operand == FROM_RAX || operand == FROM_PC)) {
            pc += operand == FROM_PC ? 6 : 2;
            value = operand == FROM_PC ? pc + (uint64_t)(int32_t)(code >> 16) : value;
            value = operation == LOAD ? number_at(file, value, is_wide ? 8 : 4) : value;
        } else {
            break;
        }
    }
    return 0;
}

static uint64_t result_on_arm(const struct runtime_file *file, uint64_t pc)
{
    enum { MOST_INSTRUCTIONS = 8 };
    uint64_t value = 0;
    for (int i = 0; i < MOST_INSTRUCTIONS; i++, pc += 4) {
        uint64_t code = number_at(file, pc, 4);
        uint64_t immediate = code >> 10 & 0xfff;
        size_t size = code >> 30 & 1 ? 8 : 4;
        int64_t pages = (int64_t)(code >> 5 << 45 | (code >> 29 & 3) << 43) >> 43;
        if (code == 0xd65f03c0) /* ret */
            return value;
        if ((code & 0x9f000000) == 0x90000000) /* adrp */
            value = (pc & ~0xfffULL) + (uint64_t)pages * 0x1000;
        else if ((code & 0xffc00000) == 0x91000000) /* add */
            value += immediate;
        else if ((code & 0xbfc00000) == 0xb9400000) /* ldr */
            value = number_at(file, value + immediate * size, size);
        else if ((code & 0xfffff01f) != 0xd503201f) /* a hint */
            break;
    }
    return 0;
}

/* A stripped library has only the functions that tell where they are. */
static struct address_span find_builtins(const struct runtime_file *file, bool is_arm)
{
    uint64_t (*result_of)(const struct runtime_file *, uint64_t) =
        is_arm ? result_on_arm : result_on_x86;
    uint64_t start =
        result_of(file, runtime_file_symbol(file, INTERNAL "23DefaultEmbeddedBlobCodeEv"));
    uint64_t size =
        result_of(file, runtime_file_symbol(file, INTERNAL "27DefaultEmbeddedBlobCodeSizeEv"));
    if (!start || !size) {
        start = runtime_file_symbol(file, "v8_Default_embedded_blob_code_data_");
        start = start ? start : runtime_file_symbol(file, "v8_Default_embedded_blob_code_");
        size = variable(file, "v8_Default_embedded_blob_code_size_");
    }
    return (struct address_span){start, start + size};
}

/* For x86. The builtin by which native code enters begins by pushing the isolate's last exit, and
 * soon tests its outermost entry. Both are addressed from a register that points into it. */
static void find_isolate_fields(const struct runtime_file *file, struct address_span builtins,
                                struct v8_layout *layout)
{
    enum { SEARCHED = 256 * 1024, ENTRY_BYTES = 128, REGISTER_BIAS = 128 };
    static const char push_exit[] =
        "\x53\x4c\x8b\xef\x41\xff\xb5";              /* push rbx; mov r13, rdi; push */
    static const char test_entry[] = "\x48\x85\xc0"; /* test rax, rax */
    AUTO_FREE char *code = memory_zeroed(SEARCHED + ENTRY_BYTES, 1);
    runtime_file_read(file, builtins.start, code, SEARCHED);
    const char *push = memmem(code, SEARCHED, push_exit, strlen(push_exit));
    const char *test = push ? memmem(push, ENTRY_BYTES, test_entry, strlen(test_entry)) : NULL;
    if (!test)
        return;
    memcpy(&layout->isolate_exit, push + strlen(push_exit), sizeof layout->isolate_exit);
    memcpy(&layout->isolate_entry, test - sizeof layout->isolate_entry,
           sizeof layout->isolate_entry);
    layout->isolate_exit += REGISTER_BIAS;
    layout->isolate_entry += REGISTER_BIAS;
}

static bool take_bytecode_sizes(void *context, const char *name, const GElf_Sym *symbol)
{
    enum { WIDTHS = 3 };
    struct v8_facts *facts = context;
    (void)name;
    facts->bytecode_sizes = symbol->st_value;
    facts->bytecode_count = (uint16_t)MIN(symbol->st_size / WIDTHS, UINT8_MAX + 1);
    return false;
}

bool v8_read_file(struct runtime_file *file, struct interpreter *interpreter)
{
    struct v8_layout layout = {0};
    struct v8_facts facts = {0};
    uint64_t major = variable(file, INTERNAL "7Version6major_E");
    if (!major)
        return false;
    interpreter->version = (unsigned)(100 * major + variable(file, INTERNAL "7Version6minor_E"));
    if (!v8_layout_read(file, interpreter->version, &layout, &facts))
        return true;
    struct address_span builtins = find_builtins(file, layout.is_arm);
    if (builtins.start <= file->text.address || builtins.end <= builtins.start ||
        builtins.end > file->text.address + file->text.size)
        return true;
    runtime_file_each_symbol(file, INTERNAL "11interpreter9Bytecodes14kBytecodeSizesE",
                             take_bytecode_sizes, &facts);
    if (!layout.is_arm)
        find_isolate_fields(file, builtins, &layout);
    layout.builtins_bytes = (__u32)(builtins.end - builtins.start);
    layout.text_before = (__u32)(builtins.start - file->text.address);
    layout.text_bytes = (__u32)file->text.size;
    interpreter->is_readable = true;
    interpreter->root = builtins.start;
    spans_add(&interpreter->code, builtins.start, layout.builtins_bytes);
    memcpy(interpreter->layout, &layout, sizeof layout);
    memcpy(interpreter->facts, &facts, sizeof facts);
    return true;
}
