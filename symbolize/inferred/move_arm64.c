#include "symbolize/inferred/move.h"

enum { FRAME = 29, LINK = 30, STACK_OR_ZERO = 31 };

static uint32_t bits(uint32_t word, unsigned first, unsigned count)
{
    return word >> first & ((1U << count) - 1);
}

static int64_t signed_bits(uint32_t word, unsigned first, unsigned count)
{
    int64_t sign = INT64_C(1) << (count - 1);
    return (bits(word, first, count) ^ sign) - sign;
}

/* Where number 31 is the zero register. */
static enum role data_role(uint32_t word, unsigned first)
{
    uint32_t number = bits(word, first, 5);
    return number == FRAME ? ROLE_FRAME : number == LINK ? ROLE_LINK : ROLE_NONE;
}

static enum role address_role(uint32_t word, unsigned first)
{
    return bits(word, first, 5) == STACK_OR_ZERO ? ROLE_STACK : data_role(word, first);
}

/* Loads and stores of one register or two, which may also move their base. */
static void add_transfer(struct move *move, uint32_t word)
{
    enum { AFTER = 1, BEFORE = 3 };
    bool is_pair = (word & 0x3a000000) == 0x28000000;
    bool is_unscaled = (word & 0x3b200000) == 0x38000000;
    bool is_vector = bits(word, 26, 1);
    uint32_t width = bits(word, 30, 2);
    if (!is_pair && !is_unscaled && (word & 0x3b000000) != 0x39000000)
        return;
    uint32_t indexing = is_pair ? bits(word, 23, 2) : is_unscaled ? bits(word, 10, 2) : 0;
    int64_t offset = is_pair ? signed_bits(word, 15, 7) * (4 << (is_vector ? width : width / 2))
                     : is_unscaled ? signed_bits(word, 12, 9)
                                   : (int64_t)bits(word, 10, 12) << width;
    enum role base = address_role(word, 5);
    bool is_whole = width == (is_pair ? 2 : 3);
    for (unsigned i = 0; !is_vector && i <= is_pair; i++)
        move_add(move, (struct change){bits(word, 22, 1) ? CHANGE_LOAD : CHANGE_STORE,
                                       data_role(word, 10 * i), is_whole ? base : ROLE_NONE,
                                       (indexing == AFTER ? 0 : offset) + 8 * (int64_t)i});
    if (indexing == AFTER || indexing == BEFORE)
        move_add(move, (struct change){CHANGE_SET, base, base, offset});
}

static void add_changes(struct move *move, uint32_t word)
{
    bool sets_flags = bits(word, 29, 1);
    if ((word & 0xbf800000) == 0x91000000) { /* add or sub of a number */
        int64_t number = (int64_t)bits(word, 10, 12) << (12 * bits(word, 22, 1));
        move_add(move, (struct change){CHANGE_SET, address_role(word, 0), address_role(word, 5),
                                       bits(word, 30, 1) ? -number : number});
    } else if ((word & 0x0a000000) == 0x08000000) {
        add_transfer(move, word);
    } else if (((word & 0x1fe00000) == 0x0b200000 && !sets_flags) || /* add or sub, extended */
               (word & 0x7f800000) == 0x12000000 ||                  /* and with a number */
               (word & 0xffa0f800) == 0x04205000) {                  /* addvl and addpl */
        move_add(move, (struct change){CHANGE_SET, address_role(word, 0), ROLE_NONE, 0});
    } else if ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000) {
        move_add(move, (struct change){CHANGE_SET, data_role(word, 0), ROLE_NONE, 0});
    }
}

static enum move_kind kind_by_register(uint32_t word)
{
    enum { JUMP, CALL, RETURN, IMPORT = 17 };
    uint32_t target = bits(word, 5, 5);
    switch (bits(word, 21, 3)) {
    case JUMP:
        return target == IMPORT ? MOVE_RETURN : MOVE_COMPUTED;
    case CALL:
        return MOVE_CALL;
    case RETURN:
        return target >= LINK ? MOVE_RETURN : MOVE_COMPUTED; /* 31 where it is authenticated */
    default:
        return MOVE_UNKNOWN;
    }
}

struct move move_on_arm64(const uint8_t *code, size_t size)
{
    struct move move = {MOVE_UNKNOWN, 4, .distance = 0};
    if (size < move.size)
        return move;
    uint32_t word = (uint32_t)word_at(code);
    if ((word & 0x7c000000) == 0x14000000) {
        move.kind = bits(word, 31, 1) ? MOVE_CALL : MOVE_JUMP;
        move.distance = 4 * signed_bits(word, 0, 26);
    } else if ((word & 0xff000000) == 0x54000000 || (word & 0x7c000000) == 0x34000000) {
        move.kind = MOVE_BRANCH;
        move.distance = 4 * signed_bits(word, 5, bits(word, 25, 1) ? 14 : 19);
    } else if ((word & 0xfe000000) == 0xd6000000) {
        move.kind = kind_by_register(word);
    } else if ((word & 0xff000000) == 0xd4000000 || word >> 16 == 0) {
        move.kind = (word & 0xffe0001f) == 0xd4000001 ? MOVE_SYSTEM_CALL : MOVE_TRAP;
    } else {
        move.kind = MOVE_ONWARD;
        add_changes(&move, word);
    }
    return move;
}

bool call_ends_on_arm64(const uint8_t *end)
{
    return move_on_arm64(end - 4, 4).kind == MOVE_CALL;
}
