/* The BPF programs that charge per-CPU counters to threads. Nothing is pinned, so they end with the
 * process. The main thread owns them. */
#pragma once

#include <linux/types.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "bpf/charge_record.h"

struct charger;

struct charger_setup {
    size_t slots;          /* counters on each CPU */
    uint32_t switch_slots; /* a bit for each of them that counts context switches */
    size_t memory_bytes;   /* for the tables */
    pid_t awaited;         /* counts only from its exec; or 0 */
    bool until_exit;       /* leaves out what a task does after its own counters would stop */
    bool keeps_commands;
};

/* NULL without BPF. */
struct charger *charger_open(const struct charger_setup *setup, struct error *error);
void charger_close(struct charger *charger);
/* False with errno set. */
bool charger_add_counter(const struct charger *charger, int cpu, size_t slot, int descriptor);

/* Only the slots of the setup may be read. */
typedef void charge_visitor(void *context, uint64_t birth_ns, const struct charge *charge);
/* Visits, oldest first, each thread that has run or changed since the last call. Returns how many
 * charges have found the table full in all. */
uint64_t charger_collect(struct charger *charger, charge_visitor *visit, void *context);
/* Gives each command once. False if there is none. */
bool charger_take_command(const struct charger *charger, uint64_t birth_ns, pid_t pid,
                          struct charge_command *command);
