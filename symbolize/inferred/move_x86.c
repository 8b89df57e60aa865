#include <string.h>

#include "base/memory.h"
#include "symbolize/inferred/move.h"

enum { LONGEST = 15, REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8, RSP = 4, RBP = 5, ESCAPE = 0x0f };

/* What follows an opcode. m: an operand byte; 1, 2, 3, 4, 8: a number of that size; z: one of the
 * operand's size, up to 4; v: up to 8; b and w: m with 1 and with z; t and u: the same for `test`
 * only; p: it is a prefix; x: it is invalid. */
/* clang-format off */
static const char plain_shapes[] =
    "mmmm1zxxmmmm1zx." "mmmm1zxxmmmm1zxx" "mmmm1zpxmmmm1zpx" "mmmm1zpxmmmm1zpx"
    "pppppppppppppppp" "................" "xxxmppppzw1b...." "1111111111111111"
    "bwxbmmmmmmmmmmmm" "..........x....." "8888....1z......" "11111111vvvvvvvv"
    "bb2.xxbw3.2..1x." "mmmmxxx.mmmmmmmm" "1111111144x1...." "p.pp..tu......mm";
static const char escaped_shapes[] =
    "mmmmx.....x.xm.b" "mmmmmmmmmmmmmmmm" "mmmmxxxxmmmmmmmm" "......x.mxbxxxxx"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "bbbbmmm.mmxxmmmm"
    "4444444444444444" "mmmmmmmmmmmmmmmm" "...mbmmm...mbmmm" "mmmmmmmmmmbmmmmm"
    "mmbmbbbm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm";
/* clang-format on */

struct fields {
    unsigned rex, opcode; /* an escaped one has 0x100 added */
    unsigned extension, reg, base;
    bool in_memory, is_relative, has_index;
    int64_t displacement, number;
};

static int64_t signed_at(const uint8_t *code, size_t size)
{
    return size == 1 ? (int64_t)(code[0] ^ 0x80) - 0x80 : size == 4 ? word_at(code) : 0;
}

/* Returns its size. */
static size_t read_operand(const uint8_t *code, struct fields *fields)
{
    unsigned mode = code[0] >> 6;
    bool has_scale_byte = mode != 3 && (code[0] & 7) == RSP;
    unsigned base = code[has_scale_byte] & 7;
    bool has_no_base = !mode && base == RBP;
    size_t displacement = mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0;
    fields->extension = code[0] >> 3 & 7;
    fields->reg = fields->extension | (fields->rex & REX_R ? 8 : 0);
    fields->base = has_no_base ? 0 : base | (fields->rex & REX_B ? 8 : 0);
    fields->in_memory = mode != 3;
    fields->is_relative = has_no_base && !has_scale_byte;
    fields->has_index = has_scale_byte && ((code[1] >> 3 & 7) != RSP || fields->rex & REX_X);
    fields->displacement = signed_at(code + 1 + has_scale_byte, displacement);
    return 1 + has_scale_byte + displacement;
}

size_t x86_vector_size(const uint8_t *code, size_t size)
{
    enum { VEX2 = 0xc5, VEX3 = 0xc4, EVEX = 0x62, ZERO_UPPER = 0x77 };
    uint8_t at[LONGEST] = {0};
    memcpy(at, code, MIN(size, sizeof at));
    size_t prefix = *at == VEX2 ? 2 : *at == VEX3 ? 3 : *at == EVEX ? 4 : 0;
    unsigned map = *at == VEX2 ? 1 : at[1] & (*at == EVEX ? 7 : 31);
    if (!prefix || !map || map == 4 || map > (*at == EVEX ? 6 : 3))
        return 0;
    if (map == 1 && at[prefix] == ZERO_UPPER)
        return prefix + 1;
    bool has_number = map == 3 || (map == 1 && escaped_shapes[at[prefix]] == 'b');
    return prefix + 1 + read_operand(at + prefix + 1, &(struct fields){0}) + has_number;
}

static size_t number_size(char shape, bool is_short, const struct fields *fields)
{
    size_t word = is_short && !(fields->rex & REX_W) ? 2 : 4;
    switch (shape) {
    case 'b':
        return 1;
    case 'w':
    case 'z':
        return word;
    case 'v':
        return fields->rex & REX_W ? 8 : word;
    case 't':
        return fields->extension < 2;
    case 'u':
        return fields->extension < 2 ? word : 0;
    default:
        return shape >= '1' && shape <= '8' ? (size_t)(shape - '0') : 0;
    }
}

/* Returns the instruction's size, or 0. `code` has 2 * LONGEST bytes. */
static size_t read_fields(const uint8_t *code, struct fields *fields)
{
    size_t at = 0;
    bool is_short = false;
    for (; at < LONGEST && plain_shapes[code[at]] == 'p'; at++) {
        is_short |= code[at] == 0x66;
        fields->rex = code[at] >> 4 == 4 ? code[at] : 0;
    }
    fields->opcode = code[at++];
    char shape = plain_shapes[fields->opcode];
    if (shape == 'x') {
        size_t vector = x86_vector_size(code + at - 1, LONGEST);
        return vector ? at - 1 + vector : 0;
    }
    if (fields->opcode == ESCAPE) {
        shape = escaped_shapes[code[at]];
        fields->opcode = 0x100U | code[at];
        at += code[at] == 0x38 || code[at] == 0x3a ? 2 : 1;
    }
    if (shape == 'm' || shape == 'b' || shape == 'w' || shape == 't' || shape == 'u')
        at += read_operand(code + at, fields);
    size_t size = number_size(shape, is_short, fields);
    fields->number = signed_at(code + at, size);
    return shape == 'x' ? 0 : at + size;
}

static enum role role_of(unsigned number)
{
    return number == RSP ? ROLE_STACK : number == RBP ? ROLE_FRAME : ROLE_NONE;
}

static void set(struct move *move, enum role changed, enum role base, int64_t offset)
{
    move_add(move, (struct change){CHANGE_SET, changed, base, offset});
}

static void push(struct move *move, enum role role)
{
    set(move, ROLE_STACK, ROLE_STACK, -8);
    move_add(move, (struct change){CHANGE_STORE, role, ROLE_STACK, 0});
}

static void pop(struct move *move, enum role role)
{
    set(move, ROLE_STACK, ROLE_STACK, 8);
    move_add(move, (struct change){CHANGE_LOAD, role, ROLE_STACK, -8});
}

static void add_arithmetic(struct move *move, const struct fields *fields)
{
    enum { ADD = 0, SUBTRACT = 5, COMPARISON = 7 };
    bool is_wide = fields->rex & REX_W;
    enum role reg = role_of(fields->reg);
    enum role written = fields->in_memory ? ROLE_NONE : role_of(fields->base);
    enum role base = is_wide && !fields->has_index ? role_of(fields->base) : ROLE_NONE;
    unsigned opcode = fields->opcode;
    if (opcode == 0x81 || opcode == 0x83) {
        bool adds = fields->extension == ADD || fields->extension == SUBTRACT;
        if (fields->extension != COMPARISON)
            set(move, written, adds ? base : ROLE_NONE,
                fields->extension == ADD ? fields->number : -fields->number);
    } else if (opcode == 0x89 && fields->in_memory) {
        move_add(move, (struct change){CHANGE_STORE, reg, base, fields->displacement});
    } else if (opcode == 0x89) {
        set(move, written, is_wide ? reg : ROLE_NONE, 0);
    } else if (opcode == 0x8b || opcode == 0x8d) {
        move_add(move,
                 (struct change){opcode == 0x8b && fields->in_memory ? CHANGE_LOAD : CHANGE_SET,
                                 reg, base, fields->displacement});
    } else if (opcode == 0x87) {
        set(move, reg, ROLE_NONE, 0);
        set(move, written, ROLE_NONE, 0);
    } else if (opcode < 0x38 && (opcode & 5) == 1) {
        set(move, opcode & 2 ? reg : written, ROLE_NONE, 0);
    }
}

static void add_changes(struct move *move, const struct fields *fields)
{
    unsigned opcode = fields->opcode;
    enum role in_opcode = role_of((opcode & 7) | (fields->rex & REX_B ? 8 : 0));
    if (opcode >> 3 == 0x50 >> 3) {
        push(move, in_opcode);
    } else if (opcode >> 3 == 0x58 >> 3) {
        pop(move, in_opcode);
    } else if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
               (opcode == 0xff && fields->extension == 6)) {
        push(move, ROLE_NONE);
    } else if (opcode == 0x8f || opcode == 0x9d) {
        pop(move, ROLE_NONE);
    } else if (opcode == 0xc9) { /* leave */
        set(move, ROLE_STACK, ROLE_FRAME, 0);
        pop(move, ROLE_FRAME);
    } else {
        add_arithmetic(move, fields);
    }
}

static enum move_kind kind_of(const struct fields *fields)
{
    switch (fields->opcode) {
    case 0xc2:
    case 0xc3:
        return MOVE_RETURN;
    case 0xe8:
        return MOVE_CALL;
    case 0xe9:
    case 0xeb:
        return MOVE_JUMP;
    case 0xcc:
    case 0xf4:
    case 0x10b:
        return MOVE_TRAP;
    case 0xc8: /* enter */
        return MOVE_UNKNOWN;
    case 0x105:
        return MOVE_SYSTEM_CALL;
    case 0xff:
        return fields->extension == 2   ? MOVE_CALL
               : fields->extension != 4 ? MOVE_ONWARD
               : fields->is_relative    ? MOVE_RETURN
                                        : MOVE_COMPUTED;
    default:
        return fields->opcode >> 4 == 7 || fields->opcode >> 4 == 0x18 ||
                       fields->opcode >> 2 == 0xe0 >> 2
                   ? MOVE_BRANCH
                   : MOVE_ONWARD;
    }
}

struct move move_on_x86(const uint8_t *code, size_t size)
{
    uint8_t padded[2 * LONGEST + 2] = {0};
    struct fields fields = {0};
    memcpy(padded, code, MIN(size, LONGEST));
    struct move move = {MOVE_UNKNOWN, (unsigned)read_fields(padded, &fields), .distance = 0};
    if (!move.size || move.size > MIN(size, LONGEST))
        return move;
    move.kind = kind_of(&fields);
    if (move.kind == MOVE_ONWARD)
        add_changes(&move, &fields);
    else if (fields.opcode != 0xff)
        move.distance = move.size + fields.number;
    return move;
}

bool call_ends_on_x86(const uint8_t *end)
{
    for (unsigned size = 2; size <= LONGEST_CALL; size++) {
        if (end[-(int)size] != 0xe8 && end[-(int)size] != 0xff)
            continue;
        struct move move = move_on_x86(end - size, size);
        if (move.kind == MOVE_CALL && move.size == size)
            return true;
    }
    return false;
}
