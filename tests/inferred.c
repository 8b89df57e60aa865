/* Compares the unwind rules that a file states with those inferred from a copy that lacks them:
 * inferred ARCHITECTURE FILE COPY. Each line of the input is an offset, and 1 if a call ends there.
 * Prints a verdict for each. */
#include <sys/stat.h>

#include "symbolize/dwarf/frames.h"

static struct frame_table *open_table(const char *architecture, const char *path)
{
    static const struct symbol_sources sources;
    struct stat status = {0};
    stat(path, &status);
    const struct module module = {
        {MODULE_FILE, .device = status.st_dev, .inode = status.st_ino}, .path = path, .name = path};
    return frame_table_open(&sources, &module, 0, architecture_named(architecture));
}

static int saved_at(const struct rule *rule, unsigned number)
{
    for (size_t i = 0; i < rule->saved_count; i++)
        if (rule->saved[i].number == number)
            return rule->saved[i].offset;
    return 0;
}

/* Between a register's store and its first change, both places have it. */
static bool agree_on(const struct rule *one, const struct rule *other, unsigned number, bool strict)
{
    return saved_at(one, number) == saved_at(other, number) ||
           (!strict && (!saved_at(one, number) || !saved_at(other, number)));
}

static const char *verdict(const struct architecture *architecture, const struct rule *stated,
                           const struct rule *inferred, bool after_call)
{
    if (stated->kind != RULE_OFFSETS)
        return stated->kind == inferred->kind ? "right" : "incomparable";
    if (inferred->kind == RULE_GUESS || inferred->kind == RULE_LOST)
        return "unknown";
    if (inferred->kind == RULE_OFFSETS && stated->cfa_register != inferred->cfa_register)
        return "incomparable";
    return inferred->kind == RULE_OFFSETS && stated->cfa_offset == inferred->cfa_offset &&
                   agree_on(stated, inferred, architecture->return_address, after_call) &&
                   agree_on(stated, inferred, architecture->frame_pointer, false)
               ? "right"
               : "wrong";
}

int main(int argc, char **argv)
{
    struct frame_table *whole = argc == 4 ? open_table(argv[1], argv[2]) : NULL;
    struct frame_table *bare = whole ? open_table(argv[1], argv[3]) : NULL;
    for (char line[64]; bare && fgets(line, sizeof line, stdin);) {
        char *rest;
        uint64_t offset = strtoull(line, &rest, 16);
        bool after_call = strtol(rest, NULL, 10);
        CLEANUP(rule_free) struct rule stated;
        CLEANUP(rule_free) struct rule inferred;
        frame_table_rule(whole, offset, after_call, &stated);
        frame_table_rule(bare, offset, after_call, &inferred);
        puts(verdict(architecture_named(argv[1]), &stated, &inferred, after_call));
    }
    int status = !bare;
    frame_table_close(whole);
    frame_table_close(bare);
    return status;
}
