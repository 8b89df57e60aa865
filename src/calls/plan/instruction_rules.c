#include "calls/plan/instruction_rules.h"

#include <elf.h>
#include <string.h>

#include "base/memory.h"

#define UNPROVED "an instruction that the kernel is not known to run faithfully under a probe"

struct opcodes {
    uint8_t first, last;
};

/* Moves, arithmetic, pushes, pops and near branches. Left out are the string instructions, which
 * trap again at each round, and all that see the flags, enter the kernel or leave a guest. */
static const struct opcodes plain_opcodes[] = {
    {0x00, 0x05}, {0x08, 0x0d}, {0x10, 0x15}, {0x18, 0x1d}, {0x20, 0x25},
    {0x28, 0x2d}, {0x30, 0x35}, {0x38, 0x3d}, {0x50, 0x5f}, {0x63, 0x63},
    {0x68, 0x6b}, {0x70, 0x81}, {0x83, 0x8b}, {0x8d, 0x8d}, {0x90, 0x99},
    {0xa8, 0xa9}, {0xb0, 0xc3}, {0xc6, 0xc7}, {0xc9, 0xc9}, {0xd0, 0xd3},
    {0xd8, 0xdf}, {0xe8, 0xe9}, {0xeb, 0xeb}, {0xf6, 0xf7}, {0xfe, 0xff}};
static const struct opcodes escaped_opcodes[] = {
    {0x0d, 0x0d}, {0x10, 0x1f}, {0x28, 0x2f}, {0x38, 0x38}, {0x3a, 0x3a},
    {0x40, 0x77}, {0x7c, 0x9f}, {0xa3, 0xa5}, {0xab, 0xad}, {0xaf, 0xb1},
    {0xb3, 0xb3}, {0xb6, 0xb8}, {0xba, 0xc6}, {0xc8, 0xfe}};

static bool is_among(uint8_t opcode, const struct opcodes *ranges, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (opcode >= ranges[i].first && opcode <= ranges[i].last)
            return true;
    return false;
}

static struct instruction_rule object(const char *objection, bool is_brief)
{
    return (struct instruction_rule){objection, is_brief, false};
}

static struct instruction_rule x86_rule(const uint8_t *bytes, const struct decoded *decoded)
{
    enum { ESCAPE = 0x0f, LONG_NOP = 0x1f, OPERAND_SIZE = 0x66, NOP = 0x90, GROUP_5 = 0xff };
    uint8_t all[24] = {0};
    memcpy(all, bytes, decoded->size);
    const char *start = (const char *)all;
    size_t prefixes = strspn(start, "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3");
    uint8_t rex = (all[prefixes] & 0xf0) == 0x40 ? all[prefixes] : 0;
    const uint8_t *opcode = all + prefixes + (rex != 0);
    bool goes_on = decoded->flow == FLOW_ONWARD;
    unsigned extension = opcode[1] >> 3 & 7;
    if (decoded->is_vector) /* it overlooks the prefix, and takes the opcode for a jump */
        return object("an AVX instruction, which Linux 6.12 and older skip under a probe", true);
    if (decoded->flow == FLOW_UNDECODED)
        return object("bytes that the disassembler does not know as an instruction", false);
    if (strspn(start, "\x64\x65\x66\xf2\xf3") < prefixes ||
        (!goes_on && memchr(all, OPERAND_SIZE, prefixes)))
        return object("an instruction whose prefix the kernel refuses to probe", goes_on);
    if (*opcode == NOP && rex & 1)
        return object("an exchange that the kernel takes for a nop", true);
    if (*opcode == ESCAPE && opcode[1] == LONG_NOP && decoded->size >= 5)
        return object("a long nop, which newer kernels turn into a call", true);
    bool is_far = *opcode == GROUP_5 && (extension == 3 || extension == 5);
    bool is_transaction = (*opcode == 0xc6 || *opcode == 0xc7) && extension;
    if (is_far || is_transaction ||
        !(*opcode == ESCAPE ? is_among(opcode[1], escaped_opcodes, COUNT_OF(escaped_opcodes))
                            : is_among(*opcode, plain_opcodes, COUNT_OF(plain_opcodes))))
        return object(UNPROVED, false);
    bool is_push = (*opcode & 0xf8) == 0x50;
    return (struct instruction_rule){.is_stepped =
                                         !decoded->destination && !is_push && *opcode != NOP};
}

static struct instruction_rule arm64_rule(const uint8_t *bytes, const struct decoded *decoded)
{
    static const struct pattern {
        uint32_t mask, value;
        const char *objection;
        bool is_brief;
    } patterns[] = {
        {0xffffffff, 0xd503201f, NULL, false}, /* nop */
        {0xffffff3f, 0xd503241f, NULL, false}, /* bti */
        {0xffffffbf, 0xd503233f, NULL, false}, /* paciasp, pacibsp */
        {0xffffffe0, 0xd53bd040, NULL, false}, /* the thread's pointer */
        {0xff9ffc1f, 0xd61f0000, NULL, false}, /* br, blr and ret, without a signature */
        {0xfc000000, 0xd4000000, UNPROVED, false},
        {0x3f000000, 0x08000000, "an exclusive or ordered access, which the kernel refuses", false},
        {0x3b000000, 0x18000000, "a load of a literal, whose probe crashes older kernels", true},
        {0x3b200c00, 0x19000400, UNPROVED, false}, /* the copies and fills of memory */
    };
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    for (const struct pattern *each = patterns; each < patterns + COUNT_OF(patterns); each++)
        if ((word & each->mask) == each->value)
            return (struct instruction_rule){each->objection, each->is_brief,
                                             decoded->flow != FLOW_RETURN};
    if (decoded->flow == FLOW_UNDECODED)
        return object("bytes that the disassembler does not know as an instruction", false);
    return (struct instruction_rule){.is_stepped = decoded->flow == FLOW_ONWARD};
}

struct instruction_rule instruction_rule_of(uint16_t machine, const uint8_t *bytes,
                                            const struct decoded *decoded)
{
    return machine == EM_AARCH64 ? arm64_rule(bytes, decoded) : x86_rule(bytes, decoded);
}
