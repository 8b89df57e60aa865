#include "symbolize/inferred/paths.h"

#include "base/table.h"
#include "symbolize/inferred/move.h"

enum { MOST_MOVES = 20000, LARGEST_FRAME = 1 << 24 };

/* In terms of the registers where the search began: base + offset, or the word that lay there. */
struct value {
    enum role base; /* ROLE_NONE if it is not known */
    bool is_loaded;
    int64_t offset;
};

struct path {
    size_t place;
    struct value values[ROLE_NONE];
    struct value homes[ROLE_NONE]; /* where the path has stored the first value of each */
    /* The last loaded value that it has stored again, as a tail call's function does. */
    struct value kept[ROLE_NONE], kept_at[ROLE_NONE];
    struct value stack_at_call; /* the highest at any */
    bool has_called;
};

struct visit {
    uint64_t key; /* a place */
};

/* A call may never return, and what follows it is then other code. So the paths with fewer calls
 * are tried first. */
struct search {
    const struct text *text;
    size_t goal; /* SIZE_MAX for a return */
    ARRAY(struct path) now, later;
    TABLE(struct visit) visited;
    size_t moves;
};

static const struct value unknown = {.base = ROLE_NONE};

static bool same(struct value one, struct value other)
{
    return one.base != ROLE_NONE && one.base == other.base && one.is_loaded == other.is_loaded &&
           one.offset == other.offset;
}

static bool is_unchanged(const struct path *path, enum role role)
{
    return same(path->values[role], (struct value){.base = role});
}

static bool is_address(struct value value)
{
    return value.base != ROLE_NONE && !value.is_loaded;
}

static void apply(struct path *path, const struct change *change)
{
    struct value sum = change->base == ROLE_NONE ? unknown : path->values[change->base];
    sum.offset += change->offset;
    if (!is_address(sum) || llabs(sum.offset) > LARGEST_FRAME)
        sum = unknown;
    enum role role = change->changed;
    struct value *value = &path->values[role];
    if (change->kind == CHANGE_SET) {
        *value = sum;
    } else if (change->kind == CHANGE_LOAD) {
        *value = same(sum, path->kept_at[role]) ? path->kept[role]
                 : same(sum, path->homes[role]) ? (struct value){.base = role}
                                                : (struct value){sum.base, true, sum.offset};
    } else if (is_unchanged(path, role) && path->homes[role].base == ROLE_NONE) {
        path->homes[role] = sum;
    } else if (value->is_loaded || is_unchanged(path, role)) {
        path->kept[role] = *value;
        path->kept_at[role] = sum;
    }
}

static void pass_call(struct path *path)
{
    path->values[ROLE_LINK] = unknown;
    struct value stack = path->values[ROLE_STACK];
    if (is_address(stack) &&
        (stack.base != path->stack_at_call.base || stack.offset > path->stack_at_call.offset))
        path->stack_at_call = stack;
    path->has_called = true;
}

static struct move move_at(const struct text *text, size_t place)
{
    if (place >= text->size)
        return (struct move){.kind = MOVE_UNKNOWN};
    return (text->architecture->has_link_register ? move_on_arm64 : move_on_x86)(
        text->bytes + place, text->size - place);
}

static void search_begin(struct search *search, size_t place, bool after_call)
{
    struct path path = {.place = place, .stack_at_call = unknown};
    for (enum role role = 0; role < ROLE_NONE; role++) {
        path.values[role] = (struct value){.base = role};
        path.homes[role] = path.kept_at[role] = unknown;
    }
    if (after_call)
        pass_call(&path);
    ARRAY_PUSH(search->now, path);
}

static void search_free(struct search *search)
{
    ARRAY_FREE(search->now);
    ARRAY_FREE(search->later);
    TABLE_FREE(search->visited);
}

/* Up to the next jump or call. True if it has arrived. */
static bool follow(struct search *search, struct path *path)
{
    for (; search->moves < MOST_MOVES; search->moves++) {
        if (path->place == search->goal)
            return true;
        struct move move = move_at(search->text, path->place);
        size_t target = path->place + (size_t)move.distance;
        for (unsigned i = 0; i < move.change_count; i++)
            apply(path, &move.changes[i]);
        path->place += move.size;
        switch (move.kind) {
        case MOVE_ONWARD:
        case MOVE_SYSTEM_CALL:
            continue;
        case MOVE_CALL:
            pass_call(path);
            ARRAY_PUSH(search->later, *path);
            return false;
        case MOVE_BRANCH:
            ARRAY_PUSH(search->now, *path);
            /* fall through */
        case MOVE_JUMP:
            path->place = target;
            if (target < search->text->size)
                ARRAY_PUSH(search->now, *path);
            return false;
        default:
            return move.kind == MOVE_RETURN && search->goal == SIZE_MAX;
        }
    }
    return false;
}

/* The next path that arrives. */
static bool search_next(struct search *search, struct path *path)
{
    for (; search->moves < MOST_MOVES && search->now.count + search->later.count; search->moves++) {
        if (!search->now.count) {
            ARRAY_APPEND(search->now, search->later.items, search->later.count);
            search->later.count = 0;
        }
        *path = search->now.items[--search->now.count];
        uint64_t key = path->place;
        if (TABLE_FIND(search->visited, &key) != NO_ID)
            continue;
        TABLE_ADD(search->visited, &key);
        if (follow(search, path))
            return true;
    }
    return false;
}

static bool add_saved(struct rule *rule, uint8_t number, int64_t offset)
{
    rule->saved[rule->saved_count].number = number;
    rule->saved[rule->saved_count++].offset = (int16_t)offset;
    return offset < 0 && offset >= INT16_MIN;
}

struct rule frameless_rule(const struct architecture *architecture)
{
    struct rule rule = {.kind = RULE_OFFSETS, .cfa_register = architecture->stack_pointer};
    if (!architecture->has_link_register) {
        rule.cfa_offset = 8;
        add_saved(&rule, architecture->return_address, -8);
    }
    return rule;
}

static uint8_t number_of(const struct architecture *architecture, enum role role)
{
    return role == ROLE_STACK   ? architecture->stack_pointer
           : role == ROLE_FRAME ? architecture->frame_pointer
                                : architecture->return_address;
}

static enum role last_saved_role(const struct architecture *architecture)
{
    return architecture->has_link_register ? ROLE_LINK : ROLE_FRAME;
}

static bool rule_at_return(const struct architecture *architecture, const struct path *path,
                           struct rule *rule)
{
    struct value stack = path->values[ROLE_STACK];
    /* Who calls has made a frame. So this path has run on into another function. */
    if (!is_address(stack) || stack.base == ROLE_LINK || stack.offset < 0 ||
        (stack.base == path->stack_at_call.base && stack.offset <= path->stack_at_call.offset))
        return false;
    *rule = frameless_rule(architecture);
    rule->cfa_register = number_of(architecture, stack.base);
    rule->cfa_offset += (int32_t)stack.offset;
    rule->is_doubted = path->has_called;
    for (enum role role = ROLE_FRAME; role <= last_saved_role(architecture); role++) {
        struct value value = path->values[role];
        if (!is_unchanged(path, role) &&
            !(value.is_loaded && value.base == stack.base &&
              add_saved(rule, number_of(architecture, role), value.offset - rule->cfa_offset)))
            return false;
    }
    return true;
}

struct rule rule_by_return(const struct text *text, size_t place, bool after_call)
{
    CLEANUP(search_free) struct search search = {.text = text, .goal = SIZE_MAX};
    struct path path;
    struct rule rule;
    search_begin(&search, place, after_call);
    while (search_next(&search, &path))
        if (rule_at_return(text->architecture, &path, &rule))
            return rule;
    return (struct rule){.kind = RULE_GUESS};
}

/* As the code does that starts a thread or a coroutine, if its function should return. */
static bool ends_at_once(const struct text *text, size_t place)
{
    enum { NEAR_BYTES = 32 };
    struct move move = move_at(text, place);
    for (size_t done = 0; move.kind == MOVE_ONWARD && done < NEAR_BYTES;)
        move = move_at(text, place + (done += move.size));
    return move.kind == MOVE_TRAP || move.kind == MOVE_SYSTEM_CALL;
}

static struct rule rule_on_arrival(const struct architecture *architecture, const struct path *path)
{
    const struct rule lost = {.kind = RULE_LOST};
    struct rule rule = frameless_rule(architecture);
    bool has_record = same(path->values[ROLE_FRAME], path->homes[ROLE_FRAME]);
    enum role base = has_record ? ROLE_FRAME : ROLE_STACK;
    struct value from = path->values[base];
    if (!is_address(from) || from.base != ROLE_STACK || from.offset > 0)
        return lost;
    int32_t pushed_by_call = rule.cfa_offset;
    rule.cfa_register = number_of(architecture, base);
    rule.cfa_offset -= (int32_t)from.offset;
    rule.is_doubted = true;
    for (enum role role = ROLE_FRAME; role <= last_saved_role(architecture); role++) {
        struct value home = path->homes[role];
        bool is_saved = home.base == ROLE_STACK && home.offset >= from.offset;
        if (is_saved
                ? !add_saved(&rule, number_of(architecture, role), home.offset - pushed_by_call)
                : role == ROLE_LINK && !is_unchanged(path, role))
            return lost;
    }
    return rule;
}

struct rule rule_by_start(const struct text *text, size_t start, size_t place, bool after_call)
{
    CLEANUP(search_free) struct search search = {.text = text, .goal = place};
    struct path path;
    search_begin(&search, start, false);
    if (!search_next(&search, &path))
        return (struct rule){.kind = RULE_GUESS};
    struct value stack = path.values[ROLE_STACK];
    if (after_call && is_address(stack) && stack.offset >= 0 && ends_at_once(text, place))
        return (struct rule){.kind = RULE_ROOT};
    return rule_on_arrival(text->architecture, &path);
}

size_t text_function_size(const struct text *text, size_t start)
{
    size_t furthest = start;
    for (size_t place = start, moves = 0; moves < MOST_MOVES; moves++) {
        struct move move = move_at(text, place);
        if (move.kind == MOVE_UNKNOWN || move.kind == MOVE_COMPUTED)
            break;
        if ((move.kind == MOVE_BRANCH || move.kind == MOVE_JUMP) && move.distance > 0)
            furthest = MAX(furthest, place + (size_t)move.distance);
        place += move.size;
        if (place > furthest &&
            (move.kind == MOVE_RETURN || move.kind == MOVE_JUMP || move.kind == MOVE_TRAP))
            return place - start;
    }
    return text->size - start;
}

bool text_follows_call(const struct text *text, size_t place)
{
    return place >= LONGEST_CALL && place <= text->size &&
           (text->architecture->has_link_register ? call_ends_on_arm64
                                                  : call_ends_on_x86)(text->bytes + place);
}

bool text_ends_signal(const struct text *text, size_t place)
{
    static const struct {
        bool is_arm;
        uint8_t size, second; /* where the system call is */
        const char *code;
    } forms[] = {
        {false, 9, 7, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"}, /* mov $15, %rax; syscall */
        {false, 7, 5, "\xb8\x0f\0\0\0\x0f\x05"},
        {true, 8, 4, "\x68\x11\x80\xd2\x01\0\0\xd4"}, /* mov x8, #139; svc #0 */
    };
    for (size_t i = 0; i < 2 * COUNT_OF(forms); i++) {
        size_t start = place - i % 2 * forms[i / 2].second;
        if (forms[i / 2].is_arm == text->architecture->has_link_register && start < text->size &&
            text->size - start >= forms[i / 2].size &&
            memcmp(text->bytes + start, forms[i / 2].code, forms[i / 2].size) == 0)
            return true;
    }
    return false;
}
