#include "calls/plan/code_text.h"

const uint8_t *code_text_at(const struct code_file *file, uint64_t address, size_t *room)
{
    ARRAY_EACH(segment, file->table.segments) {
        uint64_t into = address - segment->address;
        if (into < segment->size && segment->offset <= file->size &&
            segment->size <= file->size - segment->offset) {
            *room = segment->size - into;
            return file->bytes + segment->offset + into;
        }
    }
    *room = 0;
    return NULL;
}

bool code_text_decode(const struct code_file *file, uint64_t address, struct decoded *decoded)
{
    size_t room;
    const uint8_t *bytes = code_text_at(file, address, &room);
    return bytes && decoder_read(file->decoder, bytes, room, address, decoded);
}

bool code_text_read_data(const struct code_file *file, uint64_t address, void *data, size_t size)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(file->object->elf, i, &header); i++) {
        uint64_t into = address - header.p_vaddr;
        if (header.p_type == PT_LOAD && into < header.p_filesz && size <= header.p_filesz - into &&
            header.p_offset <= file->size && header.p_filesz <= file->size - header.p_offset) {
            memcpy(data, file->bytes + header.p_offset + into, size);
            return true;
        }
    }
    return false;
}

enum frame_state code_text_frame(const struct code_file *file, uint64_t address)
{
    return frame_table_state(file->frames, symtab_offset(&file->table, address));
}

const char *code_text_name(const struct code_file *file, uint64_t address)
{
    const struct symbol *symbol = symtab_find(&file->table, address);
    return symbol ? symtab_name(&file->table, symbol) : "";
}

bool code_text_list(const struct code_file *file, uint64_t address, struct code *code)
{
    return code_read(file->sources, file->module, file->pid, &file->table,
                     symtab_offset(&file->table, address), code, &(struct error){0});
}

struct reference_search {
    const struct code_file *file;
    uint64_t address;
    reference_test *test;
    void *context;
};

/* Bytes that look like a reference are one if an instruction ends with them. In code without a
 * known start, they are taken for one. */
static bool confirm(const struct reference_search *search, uint64_t start, uint64_t end,
                    bool is_branch)
{
    CLEANUP(code_free) struct code code = {0};
    const struct symtab *table = &search->file->table;
    if (!code_text_list(search->file, start, &code))
        return false;
    size_t index = code_find(&code, symtab_offset(table, start));
    if (index == SIZE_MAX || code_find(&code, symtab_offset(table, end - 1)) != index ||
        code_find(&code, symtab_offset(table, end)) == index)
        return false;
    enum flow flow = code.instructions.items[index].flow;
    return is_branch == (flow == FLOW_JUMP || flow == FLOW_CALL) &&
           search->test(search->context,
                        &(struct code_reference){is_branch ? REFERENCE_BRANCH : REFERENCE_ADDRESS,
                                                 &code, index});
}

/* `at` is four bytes that give the address, as a distance or as it is. */
static bool is_x86_reference(const struct reference_search *search, const uint8_t *at, uint64_t end,
                             bool is_distance)
{
    enum { CALL = 0xe8, JUMP = 0xe9, LOAD_ADDRESS = 0x8d, LOAD_CONSTANT = 0xb8 };
    if (!is_distance)
        return (at[-1] & 0xf8) == LOAD_CONSTANT && confirm(search, end - 5, end, false);
    if (at[-1] == CALL || at[-1] == JUMP)
        return confirm(search, end - 5, end, true);
    if (at[-2] == 0x0f || at[-2] == 0xff) /* on a condition, or through memory */
        return confirm(search, end - 6, end, true);
    return at[-2] == LOAD_ADDRESS && confirm(search, end - 6, end, false);
}

static bool search_x86(const struct reference_search *search, const uint8_t *bytes, size_t size,
                       uint64_t start)
{
    enum { SHORT_JUMP = 0xeb, SHORT_IF = 0x70, SHORT_REACH = 130 };
    for (size_t at = 2; at + 4 <= size; at++) {
        int32_t word;
        memcpy(&word, bytes + at, sizeof word);
        uint64_t value = (uint64_t)(int64_t)word;
        uint64_t end = start + at + 4;
        if ((end + value == search->address || value == search->address) &&
            is_x86_reference(search, bytes + at, end, value != search->address))
            return true;
    }
    uint64_t into = search->address - start;
    for (size_t at = into - MIN(into, SHORT_REACH);
         into < size && at + 2 <= MIN(size, into + SHORT_REACH); at++)
        if ((bytes[at] == SHORT_JUMP || (bytes[at] & 0xf0) == SHORT_IF) &&
            at + 2 + (size_t)(int8_t)bytes[at + 1] == into &&
            confirm(search, start + at, start + at + 2, true))
            return true;
    return false;
}

static bool search_arm64(const struct reference_search *search, const uint8_t *bytes, size_t size,
                         uint64_t start)
{
    for (size_t at = 0; at + 4 <= size; at += 4) {
        uint32_t word;
        memcpy(&word, bytes + at, sizeof word);
        uint64_t distance = (uint64_t)((int64_t)(int32_t)(word << 6) >> 4);
        if ((word & 0x7c000000) == 0x14000000 && start + at + distance == search->address &&
            confirm(search, start + at, start + at + 4, true))
            return true;
    }
    return false;
}

bool code_text_refers_to(const struct code_file *file, uint64_t address, reference_test *test,
                         void *context)
{
    struct reference_search search = {file, address, test, context};
    ARRAY_EACH(segment, file->table.segments) {
        size_t size;
        const uint8_t *bytes = code_text_at(file, segment->address, &size);
        if (bytes && (file->machine == EM_AARCH64 ? search_arm64 : search_x86)(&search, bytes, size,
                                                                               segment->address))
            return true;
    }
    return false;
}
