#include "symbolize/dwarf/prologue.h"

#include <string.h>

enum { X86_RETURN = 0xc3, X86_PUSH = 0x50, X86_HIGH_REGISTER = 0x41, LARGEST_FRAME = 1 << 20 };

static void add_saved(struct rule *rule, uint8_t number)
{
    if (rule->saved_count == RULE_MOST_SAVED || rule->cfa_offset > INT16_MAX)
        return;
    rule->saved[rule->saved_count].number = number;
    rule->saved[rule->saved_count++].offset = (int16_t)-rule->cfa_offset;
}

struct rule prologue_frameless_rule(const struct architecture *architecture)
{
    struct rule rule = {.kind = RULE_OFFSETS, .cfa_register = architecture->stack_pointer};
    if (!architecture->has_link_register) {
        rule.cfa_offset = 8;
        add_saved(&rule, architecture->return_address);
    }
    return rule;
}

static bool starts_with(const uint8_t *code, size_t size, const char *bytes, size_t operand_size)
{
    return size >= strlen(bytes) + operand_size && memcmp(code, bytes, strlen(bytes)) == 0;
}

static int32_t word_at(const uint8_t *code)
{
    int32_t word;
    memcpy(&word, code, sizeof word);
    return word;
}

/* Returns its length, or 0 for an instruction that is no part of a prologue. */
static size_t follow_x86_instruction(const uint8_t *code, size_t size, struct rule *rule)
{
    static const uint8_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5};
    size_t high = size > 1 && code[0] == X86_HIGH_REGISTER;
    if ((code[high] & ~7) == X86_PUSH) {
        rule->cfa_offset += 8;
        add_saved(rule, high ? 8 + (code[high] & 7) : dwarf_numbers[code[0] & 7]);
        return 1 + high;
    }
    if (starts_with(code, size, "\x48\x83\xec", 1)) { /* sub $N, %rsp */
        rule->cfa_offset += code[3];
        return 4;
    }
    if (starts_with(code, size, "\x48\x81\xec", 4) && (uint32_t)word_at(code + 3) < LARGEST_FRAME) {
        rule->cfa_offset += word_at(code + 3);
        return 7;
    }
    return starts_with(code, size, "\xf3\x0f\x1e\xfa", 0) ? 4 : 0; /* endbr64 */
}

static struct rule x86_rule(const struct architecture *architecture, const uint8_t *code, size_t at)
{
    struct rule rule = prologue_frameless_rule(architecture);
    rule.is_doubted = true;
    if (code[at] == X86_RETURN)
        return rule;
    /* mov %rsp, %rbp has two encodings. */
    if (memmem(code, at, "\x48\x89\xe5", 3) || memmem(code, at, "\x48\x8b\xec", 3))
        return (struct rule){.kind = RULE_GUESS};
    for (size_t done = 0, length = 1; length && done < at && rule.cfa_offset < LARGEST_FRAME;
         done += length)
        length = follow_x86_instruction(code + done, at - done, &rule);
    return rule;
}

/* Until it has made a frame record, its way back is in the link register, or nowhere known. */
static struct rule arm_rule(const struct architecture *architecture, const uint8_t *code, size_t at)
{
    const uint32_t sets_frame_pointer = 0x910003fd; /* add x29, sp, #N */
    const uint32_t takes_stack = 0xd10003ff;        /* sub sp, sp, #N */
    const uint32_t immediate = 0x003ffc00;
    struct rule rule = prologue_frameless_rule(architecture);
    rule.is_doubted = true;
    for (size_t done = 0; done + 4 <= at; done += 4) {
        uint32_t instruction = (uint32_t)word_at(code + done);
        if ((instruction & ~immediate) == sets_frame_pointer)
            return (struct rule){.kind = RULE_GUESS};
        if ((instruction & ~immediate) == takes_stack)
            rule.cfa_offset = (int32_t)((instruction & immediate) >> 10);
    }
    return rule;
}

struct rule prologue_rule(const struct architecture *architecture, const uint8_t *code, size_t at)
{
    return (architecture->has_link_register ? arm_rule : x86_rule)(architecture, code, at);
}

/* Of "call *OPERAND", from its opcode on. */
static size_t indirect_call_length(const uint8_t *code)
{
    enum { WITH_INDEX = 4, RELATIVE = 5, REGISTER = 3 };
    static const uint8_t displacements[] = {0, 1, 4, 0};
    unsigned mode = code[1] >> 6;
    unsigned base = code[1] & 7;
    if (code[0] != 0xff || (code[1] >> 3 & 7) != 2)
        return 0;
    bool has_index = mode != REGISTER && base == WITH_INDEX;
    base = has_index ? code[2] & 7U : base;
    return 2U + has_index + (!mode && base == RELATIVE ? 4U : displacements[mode]);
}

bool prologue_follows_call(const struct architecture *architecture, const uint8_t *end,
                           int64_t *distance)
{
    uint32_t last = (uint32_t)word_at(end - 4);
    *distance = 0;
    if (architecture->has_link_register) {
        if (last >> 26 == 0x25) /* bl */
            *distance = (int64_t)((int32_t)(last << 6) / 16) - 4;
        return last >> 26 == 0x25 || (last & 0xfefff000) == 0xd63f0000; /* or a kind of blr */
    }
    if (end[-5] == 0xe8) {
        *distance = (int32_t)last;
        return true;
    }
    uint8_t padded[LONGEST_CALL + 1] = {0};
    memcpy(padded, end - LONGEST_CALL, LONGEST_CALL);
    for (size_t length = 2; length <= LONGEST_CALL; length++)
        if (indirect_call_length(padded + LONGEST_CALL - length) == length)
            return true;
    return false;
}
