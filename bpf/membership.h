/* The loader's side of bpf/membership_program.h, for any object that includes that. One thread at a
 * time. */
#pragma once

#include <linux/types.h>

#include "bpf/membership_record.h"
#include "tasks/target.h"

struct bpf_object;

/* Before the object is loaded. */
void membership_prepare(struct bpf_object *object, struct membership *rule,
                        const struct target *target);
/* The others come after that. */
bool membership_add_cgroups(const struct bpf_object *object, const struct target *target,
                            struct error *error);
/* `processes` is from target_processes(). Their later children join by themselves, unless the
 * target is without children. Returns whether any is new. */
bool membership_add(struct members *members, const struct target *target,
                    const struct id_list *processes);
/* The same, for those that /proc shows now. */
void membership_add_running(struct members *members, const struct target *target);
/* Appends those that have not gone. */
void membership_list(const struct members *members, struct id_list *list);
