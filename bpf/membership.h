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
/* `processes` is from target_processes(). Their later children join by themselves. */
void membership_add_tasks(const struct bpf_object *object, const struct target *target,
                          const struct id_list *processes);
/* Appends to the list. Some may be gone. */
void membership_list(const struct bpf_object *object, struct id_list *members);
/* Drops the members that are gone, if there are many. */
void membership_prune(const struct bpf_object *object);
