#include "symbolize/elf/decoder.h"

#include <capstone.h>
#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "symbolize/inferred/move.h"

#if CS_API_MAJOR >= 6
#define CAPSTONE_ARM64 CS_ARCH_AARCH64
#else
#define CAPSTONE_ARM64 CS_ARCH_ARM64
#endif

struct capstone {
    __typeof__(cs_open) *open;
    __typeof__(cs_option) *option;
    __typeof__(cs_malloc) *allocate;
    __typeof__(cs_disasm_iter) *disassemble;
    __typeof__(cs_free) *free;
    __typeof__(cs_close) *close;
};

struct decoder {
    struct capstone library;
    csh handle;
    cs_insn *room;
    uint16_t machine;
};

static bool load_capstone(struct capstone *library, struct error *error)
{
    char name[32];
    text_format(name, sizeof name, "libcapstone.so.%d", CS_API_MAJOR);
    void *handle = dlopen(name, RTLD_NOW | RTLD_NODELETE);
    if (handle)
        *library = (struct capstone){dlsym(handle, "cs_open"),   dlsym(handle, "cs_option"),
                                     dlsym(handle, "cs_malloc"), dlsym(handle, "cs_disasm_iter"),
                                     dlsym(handle, "cs_free"),   dlsym(handle, "cs_close")};
    return (handle && library->open && library->option && library->allocate &&
            library->disassemble && library->free && library->close) ||
           fail(error, ENOENT, "disassembly needs %s, which is not installed", name);
}

static bool start(struct decoder *decoder, struct error *error)
{
    bool arm = decoder->machine == EM_AARCH64;
    if (!arm && decoder->machine != EM_X86_64 && decoder->machine != EM_386)
        return fail(error, ENOTSUP, "only x86 and arm64 code is disassembled");
    if (!load_capstone(&decoder->library, error))
        return false;
    if (decoder->library.open(arm ? CAPSTONE_ARM64 : CS_ARCH_X86,
                              arm                          ? CS_MODE_ARM
                              : decoder->machine == EM_386 ? CS_MODE_32
                                                           : CS_MODE_64,
                              &decoder->handle) != CS_ERR_OK)
        return fail(error, ENOTSUP, "this build of Capstone lacks the architecture");
    decoder->library.option(decoder->handle, CS_OPT_SKIPDATA, CS_OPT_ON);
    if (!arm)
        decoder->library.option(decoder->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    if (!(decoder->room = decoder->library.allocate(decoder->handle)))
        memory_exhausted();
    return true;
}

struct decoder *decoder_open(uint16_t machine, struct error *error)
{
    struct decoder *decoder = memory_zeroed(1, sizeof *decoder);
    decoder->machine = machine;
    if (start(decoder, error))
        return decoder;
    free(decoder);
    return NULL;
}

void decoder_close(struct decoder *decoder)
{
    if (decoder) {
        decoder->library.free(decoder->room, 1);
        decoder->library.close(&decoder->handle);
    }
    free(decoder);
}

static const char *bare_mnemonic(const cs_insn *decoded)
{
    const char *space = strrchr(decoded->mnemonic, ' '); /* after a prefix, such as bnd */
    return space ? space + 1 : decoded->mnemonic;
}

static enum flow flow_of(const cs_insn *decoded, uint16_t machine)
{
    const char *name = bare_mnemonic(decoded);
    if (!decoded->id)
        return FLOW_UNDECODED;
    if (text_starts_with(name, "ret"))
        return FLOW_RETURN;
    if (machine != EM_AARCH64)
        return *name == 'j' || text_starts_with(name, "loop") ? FLOW_JUMP
               : text_starts_with(name, "call")               ? FLOW_CALL
                                                              : FLOW_ONWARD;
    return text_list_has("b,br,cbz,cbnz,tbz,tbnz", name) || text_starts_with(name, "b.") ? FLOW_JUMP
           : text_list_has("bl,blr", name)                                               ? FLOW_CALL
                                           : FLOW_ONWARD;
}

/* Of a direct jump or call: the last operand. */
static uint64_t branch_target(const cs_insn *decoded, enum flow flow)
{
    const char *operand = strrchr(decoded->op_str, ' ');
    operand = operand ? operand + 1 : decoded->op_str;
    operand += *operand == '#'; /* on Arm, before Capstone 6 */
    bool branches = (flow == FLOW_JUMP || flow == FLOW_CALL) && !strchr(decoded->op_str, '(');
    uint64_t target;
    return branches && text_to_unsigned(operand, &target) ? target : 0;
}

bool decoder_read(struct decoder *decoder, const uint8_t *bytes, size_t size, uint64_t address,
                  struct decoded *decoded)
{
    const cs_insn *found = decoder->room;
    /* Capstone lacks much of AVX-512, and misjudges the size of some that it has. */
    size_t vector = decoder->machine == EM_X86_64 ? x86_vector_size(bytes, size) : 0;
    size_t left = vector ? vector : size;
    const uint8_t *next = bytes;
    if (vector > size ||
        !decoder->library.disassemble(decoder->handle, &next, &left, &address, decoder->room))
        return false;
    if (vector && left) {
        *decoded = (struct decoded){(uint8_t)vector, FLOW_UNDECODED, .is_vector = true};
        for (size_t i = 0; i < vector; i++)
            text_append(decoded->text, sizeof decoded->text, "%s0x%02x", i ? ", " : ".byte   ",
                        bytes[i]);
        return true;
    }
    enum flow flow = flow_of(found, decoder->machine);
    const char *name = bare_mnemonic(found);
    *decoded = (struct decoded){(uint8_t)found->size, flow,
                                flow == FLOW_JUMP && !text_starts_with(name, "jmp") &&
                                    !text_list_has("b,br", name),
                                vector > 0, .destination = branch_target(found, flow)};
    text_format(decoded->text, sizeof decoded->text, "%-7s %s", found->mnemonic, found->op_str);
    return true;
}
