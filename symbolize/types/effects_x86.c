/* In AT&T's syntax, where what is written comes last. */
#include <ctype.h>

#include "base/text.h"
#include "symbolize/types/effects.h"

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, RIP = 16 };
enum { CALLER_SAVED = 1 << RAX | 1 << RDX | 1 << RCX | 1 << RSI | 1 << RDI | 15 << 8 };

struct named_register {
    int8_t number;
    uint8_t size;
};

static struct named_register register_of(const char *text)
{
    static const char *const names[][3] = {
        {"ax", "al", "ah"}, {"dx", "dl", "dh"}, {"cx", "cl", "ch"}, {"bx", "bl", "bh"},
        {"si", "sil", ""},  {"di", "dil", ""},  {"bp", "bpl", ""},  {"sp", "spl", ""}};
    char name[8];
    char *end;
    text += strspn(text, " *");
    if (*text++ != '%' || strchr(text, ':'))
        return (struct named_register){NO_REGISTER, 0};
    text_copy_span(name, sizeof name, text, strcspn(text, ",) {"));
    if (*name == 'r' && isdigit((unsigned char)name[1])) {
        int8_t number = (int8_t)(strtol(name + 1, &end, 10) & 15);
        return (struct named_register){number, *end == 'd'   ? 4
                                               : *end == 'w' ? 2
                                               : *end == 'b' ? 1
                                                             : 8};
    }
    bool is_wide = *name == 'r' || *name == 'e';
    for (int8_t number = 0; number <= (int8_t)RSP; number++) {
        if (text_equal(name + is_wide, names[number][0]))
            return (struct named_register){number, *name == 'r' ? 8 : is_wide ? 4 : 2};
        if (text_equal(name, names[number][1]) || text_equal(name, names[number][2]))
            return (struct named_register){number, 1};
    }
    return (struct named_register){text_equal(name, "rip") ? RIP : OTHER_REGISTER,
                                   *name == 'x'   ? 16
                                   : *name == 'y' ? 32
                                   : *name == 'z' ? 64
                                                  : 0};
}

static int8_t whole_register(const char *text)
{
    struct named_register named = register_of(text);
    return (int8_t)(named.size == 8 ? named.number : NO_REGISTER);
}

/* "%fs:-8(%rax, %rbx, 4)", of which any part may be missing. */
static bool read_memory(const char *text, const struct instruction *instruction, uint64_t next,
                        struct effect *effect)
{
    bool is_target = instruction->flow != FLOW_ONWARD && *text != '*';
    if (!*text || *text == '$' || *text == '{' || is_target ||
        register_of(text).number != NO_REGISTER)
        return false;
    text += *text == '*';
    effect->is_thread_local = text_starts_with(text, "%fs:") || text_starts_with(text, "%gs:");
    const char *open = strchr(text, '(');
    const char *comma = open ? strchr(open, ',') : NULL;
    struct sum sum = NO_SUM;
    sum.constant = (int64_t)strtoull(strchr(text, ':') ? strchr(text, ':') + 1 : text, NULL, 0);
    if (open)
        sum.base = register_of(open + 1).number;
    if (comma) {
        const char *scale = strchr(comma + 1, ',');
        sum.index = register_of(comma + 1).number;
        sum.scale = scale ? (int32_t)strtol(scale + 1, NULL, 10) & ~1 : 0;
    }
    if (sum.base == RIP)
        sum = (struct sum){NO_REGISTER, NO_REGISTER,
                           .constant = (int64_t)(next + (uint64_t)sum.constant)};
    effect->address = sum;
    return true;
}

static uint8_t size_of_letter(char letter)
{
    return letter == 'b' ? 1 : letter == 'w' ? 2 : letter == 'l' ? 4 : letter == 'q' ? 8 : 0;
}

static void measure(const struct words *words, struct effect *effect)
{
    const char *name = words->name + (*words->name == 'v');
    size_t length = strlen(name);
    uint8_t widest = 0;
    for (size_t i = 0; i < words->count; i++)
        widest = MAX(widest, register_of(words->operands[i]).size);
    bool extends = length == 6 &&
                   (text_starts_with(name, "movz") || text_starts_with(name, "movs")) &&
                   widest <= 8;
    bool is_double = text_ends_with(name, "sd") || text_starts_with(name, "cvtsd") ||
                     text_starts_with(name, "cvttsd");
    bool is_single = text_ends_with(name, "ss") || text_starts_with(name, "cvtss") ||
                     text_starts_with(name, "cvttss");
    effect->is_float = (is_double || is_single) && !text_starts_with(name, "cvtsi");
    effect->size = extends                                   ? size_of_letter(name[4])
                   : effect->is_float                        ? (is_double ? 8 : 4)
                   : text_starts_with(name, "set")           ? 1
                   : text_equal(name, "movd")                ? 4
                   : widest > 8 && !text_equal(name, "movq") ? widest
                   : length && size_of_letter(name[length - 1]) && *name != 'f'
                       ? size_of_letter(name[length - 1])
                       : widest;
}

static bool is_named(const char *name, const char *stems)
{
    char stem[24];
    text_copy_span(stem, sizeof stem, name, MAX(strlen(name), 1) - 1);
    return text_list_has(stems, name) ||
           (text_list_has(stems, stem) && size_of_letter(name[strlen(stem)]));
}

/* The registers that it writes besides its last operand. */
static uint32_t hidden_results(const struct words *words, const struct instruction *instruction)
{
    const char *name = words->name;
    if (instruction->flow == FLOW_CALL || text_equal(name, "syscall"))
        return CALLER_SAVED;
    if (text_list_has("cpuid,rdtsc,rdtscp,rdpmc,rdmsr,xgetbv", name))
        return 1 << RAX | 1 << RDX | 1 << RCX | (*name == 'c') << RBX;
    if (is_named(name, "div,idiv,mul,cmpxchg8b,cmpxchg16b") ||
        (is_named(name, "imul") && words->count == 1))
        return 1 << RAX | 1 << RDX;
    if (is_named(name, "stos,movs,lods,scas,cmps") && strstr(instruction->text, "(%r") &&
        !strstr(instruction->text, "xmm"))
        return 1 << RCX | 1 << RSI | 1 << RDI | (*name == 'l') << RAX;
    if (is_named(name, "xchg,xadd,mulx"))
        return register_bit(register_of(words->operands[*name == 'm']).number);
    return text_list_has("cqto,cltd,cwtd", name)                                ? 1 << RDX
           : text_list_has("cltq,cwtl,cbtw", name) || is_named(name, "cmpxchg") ? 1 << RAX
                                                                                : 0;
}

static bool read_stack_operation(const struct words *words, struct effect *effect)
{
    bool pushes = is_named(words->name, "push,pushf");
    bool leaves = is_named(words->name, "leave");
    if (!pushes && !leaves && !is_named(words->name, "pop,popf"))
        return false;
    int8_t base = leaves ? RBP : RSP;
    effect->result = RSP;
    effect->sum = (struct sum){base, NO_REGISTER, .constant = pushes ? -8 : 8};
    effect->clobbered =
        pushes ? 0 : register_bit(leaves ? RBP : register_of(words->operands[0]).number);
    if (!effect->touches) {
        effect->touches = true;
        effect->writes = pushes;
        effect->address = (struct sum){base, NO_REGISTER, .constant = pushes ? -8 : 0};
    }
    return true;
}

static void read_move(const char *from, const char *to, struct effect *effect)
{
    struct named_register written = register_of(to);
    if (effect->touches) {
        effect->loaded[0] = whole_register(to);
        effect->stored[0] = whole_register(from);
    } else if (*from == '$' &&
               written.size >= 4) { /* an address, in code that is not position-independent */
        effect->result = written.number;
        effect->sum.constant = (int64_t)strtoull(from + 1, NULL, 0);
    } else if (whole_register(from) != NO_REGISTER) {
        effect->result = whole_register(to);
        effect->sum.base = whole_register(from);
    }
}

static void read_arithmetic(const struct words *words, struct effect *effect)
{
    const char *name = words->name;
    const char *from = words->operands[0];
    int8_t to = whole_register(words->operands[words->count - 1]);
    bool adds = is_named(name, "add,inc");
    if (to == NO_REGISTER)
        return;
    if (effect->touches) {
        effect->adds_loaded = adds;
        effect->loaded[0] = (int8_t)(adds ? to : NO_REGISTER);
    } else if (text_starts_with(name, "cmov")) {
        effect->result = effect->alternative = to;
        effect->sum.base = whole_register(from);
    } else if ((adds || is_named(name, "sub,dec")) && (*from == '$' || words->count == 1)) {
        uint64_t amount = words->count == 1 ? 1 : strtoull(from + 1, NULL, 0);
        effect->result = to;
        effect->sum = (struct sum){to, NO_REGISTER, .constant = (int64_t)(adds ? amount : -amount)};
    } else if (adds) {
        effect->result = to;
        effect->sum = (struct sum){to, .index = whole_register(from)};
    }
}

/* The ways in which an index is made. Returns whether this is one. */
static bool read_number(const struct words *words, int8_t to, struct sum *sum)
{
    const char *name = words->name;
    const char *first = words->operands[0];
    int8_t from = register_of(first).number;
    bool is_given = *first == '$';
    int64_t given = is_given ? (int64_t)strtoull(first + 1, NULL, 0) : 1;
    if (is_named(name, "shl,sal") && (is_given || words->count == 1)) {
        *sum = sum_scaled(to, shifted_one(given));
    } else if (is_named(name, "and") && is_given) {
        *sum = sum_scaled(OTHER_REGISTER, lowest_bit(given));
    } else if (is_named(name, "imul") && is_given) {
        *sum = sum_scaled(register_of(words->operands[1]).number, given);
    } else if (is_named(name, "imul")) {
        *sum = sum_scaled(from, 1);
        sum->factor_plus_one = (int8_t)(to + 1);
    } else if (is_named(name, "add,sub")) {
        *sum = sum_scaled(from, is_given ? given : *name == 'a' ? 1 : -1);
        sum->base = to;
    } else if (is_named(name, "xor") && from == to) {
        *sum = NO_SUM;
    } else if (is_named(name, "mov,movslq,neg") && register_of(first).size >= 4) {
        *sum = sum_scaled(from, *name == 'n' ? -1 : 1);
    } else {
        return false;
    }
    return true;
}

struct effect effect_on_x86(const struct instruction *instruction, uint64_t next)
{
    struct effect effect = NO_EFFECT;
    struct words words;
    words_of(instruction, &words);
    const char *name = words.name;
    const char *last = words.operands[MAX(words.count, 1) - 1];
    struct named_register written = register_of(last);
    if (text_starts_with(name, "nop"))
        return effect;
    for (size_t i = 0; i < words.count; i++)
        effect.touches |= read_memory(words.operands[i], instruction, next, &effect);
    if (read_stack_operation(&words, &effect))
        return effect;
    bool only_reads =
        instruction->flow != FLOW_ONWARD || is_named(name, "cmp,test,bt,div,idiv,mul") ||
        text_starts_with(name, "prefetch") || (is_named(name, "imul") && words.count == 1);
    effect.clobbered =
        hidden_results(&words, instruction) | (only_reads ? 0 : register_bit(written.number));
    effect.writes = effect.touches && !only_reads && written.number == NO_REGISTER;
    if (effect.touches)
        measure(&words, &effect);
    if (is_named(name, "lea")) {
        effect.touches = false;
        effect.result = (int8_t)(written.size >= 4 ? written.number : NO_REGISTER);
        effect.sum = effect.address;
        effect.sum.is_number = written.size != 8;
    } else if (is_named(name, "mov,movabs")) {
        read_move(words.operands[0], last, &effect);
    } else if (words.count && !only_reads) {
        read_arithmetic(&words, &effect);
    }
    if (text_equal(name, "cltq")) {
        effect.result = RAX;
        effect.sum = sum_scaled(RAX, 1);
    }
    if (effect.result == NO_REGISTER && effect.loaded[0] == NO_REGISTER && !only_reads &&
        written.size >= 4 && read_number(&words, written.number, &effect.sum))
        effect.result = written.number;
    return effect;
}
