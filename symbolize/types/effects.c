#include "symbolize/types/effects.h"

#include <elf.h>

#include "base/text.h"

void words_of(const struct instruction *instruction, struct words *words)
{
    char *rest = words->text;
    text_copy_span(words->text, sizeof words->text, instruction->text,
                   strcspn(instruction->text, "<"));
    do
        words->name = strsep(&rest, " ");
    while (rest && (!*words->name ||
                    text_list_has("lock,bnd,notrack,rep,repe,repne,repz,data16", words->name)));
    words->count = 0;
    for (char *at = rest; at && words->count < MOST_OPERANDS; rest = at) {
        for (int depth = 0; *at && (*at != ',' || depth); at++)
            depth +=
                (*at == '(' || *at == '[' || *at == '{') - (*at == ')' || *at == ']' || *at == '}');
        bool is_last = !*at;
        *at = '\0';
        at = is_last ? NULL : at + 1;
        words->operands[words->count] = text_trim(rest);
        words->count += *words->operands[words->count] != '\0';
    }
    for (size_t i = words->count; i < MOST_OPERANDS; i++)
        words->operands[i] = "";
}

struct effect effect_of(const struct code *code, size_t index)
{
    const struct instruction *instruction = &code->instructions.items[index];
    uint64_t end_offset =
        index + 1 < code->instructions.count ? instruction[1].offset : code->end_offset;
    bool is_arm = code->machine == EM_AARCH64;
    if (instruction->flow == FLOW_UNDECODED) {
        struct effect effect = NO_EFFECT;
        effect.clobbered =
            ~register_bit(architecture_named(is_arm ? "aarch64" : "x86_64")->stack_pointer);
        return effect;
    }
    return is_arm ? effect_on_arm64(instruction)
                  : effect_on_x86(instruction,
                                  instruction->address + end_offset - instruction->offset);
}
