/* What is written comes first, but for stores. */
#include <ctype.h>

#include "base/text.h"
#include "symbolize/types/effects.h"

enum { SP = 31, CALLER_SAVED = ((1 << 19) - 1) | 1 << 30 };

static int8_t register_of(const char *text)
{
    text += strspn(text, " [");
    if ((*text == 'x' || *text == 'w') && isdigit((unsigned char)text[1]))
        return (int8_t)(strtol(text + 1, NULL, 10) & 31);
    return text_starts_with(text, "sp")   ? SP
           : text_starts_with(text, "fp") ? 29
           : text_starts_with(text, "lr") ? 30
                                          : NO_REGISTER;
}

static int8_t whole_register(const char *text)
{
    return (int8_t)(*text == 'w' ? NO_REGISTER : register_of(text));
}

static bool read_number(const char *text, int64_t *number)
{
    text += strspn(text, " #");
    *number = (int64_t)strtoull(text, NULL, 0);
    return isdigit((unsigned char)text[*text == '-']);
}

/* A number or a register, and how it is shifted or extended. */
static struct sum sum_of(int8_t base, const char *second, const char *shift)
{
    struct sum sum = {base, .index = NO_REGISTER};
    second += strspn(second, " ");
    if (read_number(second, &sum.constant)) {
        sum.constant = (int64_t)((uint64_t)sum.constant << (strstr(shift, "12") ? 12 : 0));
    } else if (*second) {
        sum.index =
            (int8_t)(register_of(second) == NO_REGISTER ? OTHER_REGISTER : register_of(second));
        const char *amount = strchr(shift, '#');
        if (strstr(shift, "sr"))
            sum.index = OTHER_REGISTER;
        if (*shift || *second == 'w')
            sum.scale = amount && !strstr(shift, "sr")
                            ? (int32_t)MAX(shifted_one(strtol(amount + 1, NULL, 0)), 1)
                            : 1;
    }
    return sum;
}

static uint8_t size_of(const struct words *words)
{
    const char *name = words->name;
    char kind = *words->operands[text_starts_with(name, "stx") || text_starts_with(name, "stlx")];
    if (kind != 'w' && kind != 'x')
        return kind == 'q' ? 16 : kind == 'd' ? 8 : kind == 's' ? 4 : 0;
    return text_ends_with(name, "b")                   ? 1
           : text_ends_with(name, "h")                 ? 2
           : kind == 'w' || text_ends_with(name, "sw") ? 4
                                                       : 8;
}

/* "[x1, #8]", "[x1, #8]!", "[x1], #8" or "[x1, x2, lsl #3]". */
static void read_memory(const struct words *words, size_t at, struct effect *effect)
{
    const char *name = words->name;
    const char *text = words->operands[at];
    const char *comma = strchr(text, ',');
    const char *shift = comma ? strchr(comma + 1, ',') : NULL;
    bool loads = text_list_has("ldr,ldur,ldp,ldnp,ldar,ldapr,ldxr,ldaxr", name);
    bool stores = text_list_has("str,stur,stp,stnp,stlr", name);
    bool keeps_registers =
        text_starts_with(name, "prf") || (*name == 's' && name[1] == 't' && !strchr(name, 'x'));
    effect->touches = true;
    effect->writes = !text_starts_with(name, "ld") && !text_starts_with(name, "prf");
    effect->size = size_of(words);
    effect->is_float = *words->operands[0] == 'd' || *words->operands[0] == 's';
    effect->address = sum_of(register_of(text), comma ? comma + 1 : "", shift ? shift : "");
    for (size_t i = 0; i < MIN(at, 2); i++) {
        effect->loaded[i] = (int8_t)(loads ? whole_register(words->operands[i]) : NO_REGISTER);
        effect->stored[i] = (int8_t)(stores ? whole_register(words->operands[i]) : NO_REGISTER);
        effect->clobbered |= keeps_registers ? 0 : register_bit(register_of(words->operands[i]));
    }
    if (text_ends_with(text, "!") || at + 1 < words->count) {
        effect->result = effect->address.base;
        effect->sum = at + 1 < words->count ? sum_of(effect->result, words->operands[at + 1], "")
                                            : effect->address;
    }
}

static void read_arithmetic(const struct words *words, struct effect *effect)
{
    const char *name = words->name;
    const char *const *operands = words->operands;
    struct sum sum = sum_of(whole_register(operands[1]), operands[2], operands[3]);
    if (text_list_has("adr,adrp", name)) {
        read_number(operands[1], &sum.constant);
    } else if (text_list_has("madd,smaddl,umaddl,mul,smull,umull", name)) {
        sum = sum_scaled(register_of(operands[1]), 1);
        sum.factor_plus_one = (int8_t)(register_of(operands[2]) + 1);
        sum.base = register_of(operands[3]);
        sum.is_number = whole_register(operands[3]) == NO_REGISTER;
    } else if (text_equal(name, "csel")) {
        sum = sum_of(sum.base, "", "");
        effect->alternative = whole_register(operands[2]);
    } else if (text_list_has("sub,subs", name) && sum.index == NO_REGISTER) {
        sum.constant = (int64_t) - (uint64_t)sum.constant;
    } else if (!text_list_has("add,adds,mov", name) || sum.base == NO_REGISTER) {
        return;
    }
    effect->result = whole_register(operands[0]);
    effect->sum = sum;
}

/* The other ways in which an index is made. Returns whether this is one. */
static bool read_index(const struct words *words, struct sum *sum)
{
    const char *name = words->name;
    const char *const *operands = words->operands;
    int8_t from = register_of(operands[1]);
    int64_t given;
    bool is_given = read_number(operands[2], &given);
    if (text_list_has("lsl,ubfiz,sbfiz", name) && is_given) {
        *sum = sum_scaled((int8_t)(*name == 'l' ? from : OTHER_REGISTER), shifted_one(given));
    } else if (text_equal(name, "and") && is_given) {
        *sum = sum_scaled(OTHER_REGISTER, lowest_bit(given));
    } else if (text_list_has("add,sub", name) && from != NO_REGISTER) {
        *sum = sum_of(from, operands[2], operands[3]);
        sum->scale = MAX(sum->scale, 1) * (*name == 'a' ? 1 : -1);
    } else if (text_list_has("mov,sxtw", name) && from != NO_REGISTER) {
        *sum = sum_scaled(from, 1);
    } else if (text_list_has("mov,movz,orr", name) &&
               (text_ends_with(operands[1], "zr") ? is_given || !*operands[2]
                                                  : read_number(operands[1], &given))) {
        *sum = (struct sum){NO_REGISTER, NO_REGISTER, .constant = given};
    } else {
        return false;
    }
    sum->is_number = true;
    return true;
}

struct effect effect_on_arm64(const struct instruction *instruction)
{
    struct effect effect = NO_EFFECT;
    struct words words;
    words_of(instruction, &words);
    for (size_t i = 0; i < words.count; i++) {
        if (*words.operands[i] == '[') {
            read_memory(&words, i, &effect);
            return effect;
        }
    }
    if (instruction->flow == FLOW_CALL || text_equal(words.name, "svc")) {
        effect.clobbered = CALLER_SAVED;
    } else if (instruction->flow == FLOW_ONWARD &&
               !text_list_has("cmp,cmn,tst,ccmp,ccmn", words.name)) {
        effect.clobbered = register_bit(register_of(words.operands[0]));
        read_arithmetic(&words, &effect);
        if (effect.result == NO_REGISTER && read_index(&words, &effect.sum))
            effect.result = register_of(words.operands[0]);
    }
    return effect;
}
