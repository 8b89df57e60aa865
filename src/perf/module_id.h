/* What a mapping is of, as the kernel's records and /proc tell it. Plain values. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum module_kind {
    MODULE_UNKNOWN, /* stands for all addresses outside any mapping */
    MODULE_FILE,
    MODULE_VDSO,
    MODULE_JIT,      /* anonymous memory of one address space; offsets are addresses */
    MODULE_FUNCTION, /* one that a runtime names; the path is its source, and offsets are lines */
    MODULE_DATA,     /* a file, or a kind of memory such as [heap]; its symbols are variables */
    MODULE_KERNEL,   /* offsets are addresses */
    MODULE_KERNEL_OBJECT, /* a .ko file named by a recording */
    MODULE_KERNEL_SYMBOL, /* a BPF program or trampoline; the path is its one symbol */
};

enum { MODULE_KIND_COUNT = MODULE_KERNEL_SYMBOL + 1 };
/* In a saved profile, so they never change. */
extern const char *const module_kind_names[MODULE_KIND_COUNT];

/* Bits in an offset of MODULE_DATA. The address lay in memory that follows the file's own, and that
 * is its .bss only as far as its segments say. Beyond that it is anonymous, or the heap. */
#define DATA_PAST_FILE (UINT64_C(1) << 62)
#define DATA_IN_HEAP (UINT64_C(1) << 61)

enum { BUILD_ID_MAX = 20 };

struct build_id {
    uint8_t bytes[BUILD_ID_MAX];
    uint32_t size; /* 0 if unknown */
};

/* Has no padding: it is compared as bytes. What is unknown is zero. */
struct module_identity {
    uint32_t kind;
    union {
        uint32_t first_line; /* of MODULE_FUNCTION */
        int32_t pid;         /* of JIT code */
    };
    uint64_t life;    /* and which of that id's address spaces it lies in */
    uint64_t born_ns; /* when that began, on the samples' clock */
    uint64_t device, inode;
    uint64_t modified_ns;  /* tells apart files that took turns in one inode */
    uint64_t recorded_ns;  /* of a recording from this machine: nothing newer is in it */
    uint64_t generation;   /* of the inode, in such a recording */
    uint64_t text_address; /* where a recorded kernel had the symbol that its path ends with */
    struct build_id build_id;
};

/* What kind of user memory a mapping stands for, by its name and whether it is MAP_SHARED. */
enum module_kind module_kind_of_path(const char *path, bool shared);
/* Without the " (deleted)" that the kernel may have added. */
size_t module_path_length(const char *path);

struct build_id_text {
    char text[2 * BUILD_ID_MAX + 1];
};
struct build_id_text build_id_text(const struct build_id *id);
struct build_id build_id_from(const void *bytes, size_t size);
/* Older recordings pad short ids with zeros, so those do not count. */
bool build_id_equal(const struct build_id *left, const struct build_id *right);
