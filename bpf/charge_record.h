/* What charge.bpf.c hands to its loader. The includer defines __u32 and __u64. */
#pragma once

enum { CHARGE_MAX_SLOTS = 32, CHARGE_COMMAND_BYTES = 1024 };

/* A task that is LIFE_ENDING was already on its way out when the round began. */
enum charge_life { LIFE_UNCHANGED, LIFE_ENDING, LIFE_EXITED, LIFE_RENAMED };

struct charge_key {
    __u64 birth_ns; /* since boot */
    __u64 tid;      /* in the root namespace */
};

struct charge_amount {
    __u64 value, enabled_ns, running_ns;
};

/* What one thread did in one round. The maps hold only as many slots as are in use. */
struct charge {
    __u32 tid, pid, parent; /* in our namespace */
    __u16 life, kernel;
    char comm[16];
    struct charge_amount slots[CHARGE_MAX_SLOTS];
};

/* What a process was given at its last exec, by its birth and its id in our namespace. */
struct charge_command {
    __u64 size;
    char words[CHARGE_COMMAND_BYTES]; /* each ends in a zero, unless it is cut */
};
