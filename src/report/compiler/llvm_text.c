#include "report/compiler/llvm_text.h"

#include <inttypes.h>

#include "base/text.h"

/* DWARF's discriminator packs several numbers, lowest first. Each is a 1 for zero, or a 0 with five
 * bits, and then a bit that says whether seven more follow. */
static uint32_t take_number(uint32_t *packed)
{
    uint32_t bits = *packed;
    bool is_long = bits & 0x40;
    *packed >>= bits & 1 ? 1 : is_long ? 14 : 7;
    return bits & 1 ? 0 : (bits >> 1 & 0x1f) | (is_long ? (bits >> 7 & 0x7f) << 5 : 0);
}

/* The format has no quoting. A space would end a name, and some first characters make a line
 * something else. */
static uint32_t name_id(struct llvm_text *text, const char *symbol)
{
    AUTO_FREE char *safe = text_escape(*symbol ? symbol : "_", TEXT_PRINTABLE);
    for (char *at = safe; *at; at++)
        if (*at == ' ' || (at == safe && strchr("#![0123456789", *at)))
            *at = '_';
    return pool_intern_string(&text->names, safe);
}

static uint32_t node_at(struct llvm_text *text, uint32_t parent, const struct source_frame *frame,
                        uint32_t name)
{
    uint32_t packed = frame->discriminator;
    struct llvm_key key = {parent, (frame->line - frame->first_line) & UINT16_MAX,
                           take_number(&packed), name};
    return TABLE_INTERN(text->nodes, &key);
}

void llvm_text_begin(struct llvm_text *text, const char *symbol, uint64_t entries)
{
    text->function = node_at(text, NO_ID, &(struct source_frame){0}, name_id(text, symbol));
    text->nodes.items[text->function].entries += entries;
    text->piece++;
}

uint32_t llvm_text_add_instruction(struct llvm_text *text, const struct source_frame *frames,
                                   size_t count, uint64_t runs, uint64_t bytes)
{
    uint32_t id = text->function;
    text->nodes.items[id].count += runs * bytes;
    for (size_t i = count; i-- > 1;) {
        id = node_at(text, id, &frames[i], name_id(text, frames[i - 1].function));
        text->nodes.items[id].count += runs * bytes;
    }
    if (!count || !frames->line)
        return NO_ID;
    /* The second number tells how many rounds of a loop one run of its code stands for. */
    uint32_t packed = frames->discriminator;
    take_number(&packed);
    uint32_t rounds = take_number(&packed);
    id = node_at(text, id, frames, NO_ID);
    struct llvm_node *line = &text->nodes.items[id];
    uint64_t before = line->piece == text->piece ? line->most : 0;
    line->piece = text->piece;
    line->most = MAX(before, runs * MAX(rounds, 1));
    line->count += line->most - before;
    return id;
}

void llvm_text_add_call(struct llvm_text *text, uint32_t line, const char *symbol, uint64_t calls)
{
    uint32_t id = node_at(text, line, &(struct source_frame){0}, name_id(text, symbol));
    text->nodes.items[id].count += calls;
}

struct writing {
    const struct llvm_text *text;
    ARRAY(struct llvm_node *) sorted;
    FILE *out;
};

/* Lines come before inlined calls, and each by their place. Functions go by their weight. */
static int in_written_order(const void *left, const void *right)
{
    const struct llvm_node *one = *(const struct llvm_node *const *)left;
    const struct llvm_node *other = *(const struct llvm_node *const *)right;
    const int orders[] = {COMPARE(one->key.parent, other->key.parent),
                          COMPARE(one->key.name != NO_ID, other->key.name != NO_ID),
                          COMPARE(one->key.offset, other->key.offset),
                          COMPARE(one->key.discriminator, other->key.discriminator),
                          COMPARE(other->count, one->count)};
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return COMPARE(one->key.name, other->key.name);
}

static void write_children(const struct writing *writing, // NOLINT(misc-no-recursion)
                           uint32_t parent, int depth)
{
    const struct llvm_node *nodes = writing->text->nodes.items;
    bool are_calls = parent != NO_ID && nodes[parent].key.name == NO_ID;
    FILE *out = writing->out;
    for (size_t i = ARRAY_PARTITION(writing->sorted, each, (*each)->key.parent < parent);
         i < writing->sorted.count && writing->sorted.items[i]->key.parent == parent; i++) {
        const struct llvm_node *node = writing->sorted.items[i];
        if (depth && !are_calls) {
            fprintf(out, "\n%*s%u", depth, "", node->key.offset);
            fprintf(out, node->key.discriminator ? ".%u:" : ":", node->key.discriminator);
        }
        fputs(depth ? " " : "", out);
        if (node->key.name != NO_ID)
            fprintf(out, "%s:", pool_string(&writing->text->names, node->key.name));
        fprintf(out, "%" PRIu64, node->count);
        if (!depth)
            fprintf(out, ":%" PRIu64, node->entries);
        write_children(writing, (uint32_t)(node - nodes), depth + 1);
        fputs(depth ? "" : "\n", out);
    }
}

void llvm_text_write(const struct llvm_text *text, FILE *out)
{
    struct writing writing = {text, .out = out};
    ARRAY_EACH(node, text->nodes)
        ARRAY_PUSH(writing.sorted, node);
    ARRAY_SORT(writing.sorted, in_written_order);
    write_children(&writing, NO_ID, 0);
    ARRAY_FREE(writing.sorted);
}

void llvm_text_free(struct llvm_text *text)
{
    TABLE_FREE(text->nodes);
    pool_free(&text->names);
}
