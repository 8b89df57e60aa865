/* When to ask which JVM for its map. The asking is done on a thread of its own. The reader's
 * thread.
 */
#pragma once

#include "base/notes.h"
#include "base/worker.h"
#include "symbolize/module.h"

enum { EVERY_JVM = -1 };

enum code_news { NO_NEW_CODE, NEW_ADDRESS, UNKNOWN_CODE };

/* A process with JIT code, which may turn out to be no JVM. */
struct jit_process {
    pid_t pid;
    uint64_t life;
    enum code_news news; /* since it was last asked */
    bool is_being_asked, is_given_up, has_written;
    uint64_t answered_ns, pause_ns;
};

struct jvm_requests {
    pid_t allowed; /* one process, EVERY_JVM, or 0 for none */
    struct worker asker;
    ARRAY(struct jit_process) processes;
    struct notes notes;
};

void jvm_requests_open(struct jvm_requests *requests, int bell);
void jvm_requests_close(struct jvm_requests *requests);

void jvm_requests_allow(struct jvm_requests *requests, pid_t allowed);
void jvm_requests_note_code(struct jvm_requests *requests, const struct module *jit,
                            enum code_news news);
/* Asks those that are due, or `at_once` all that have news. */
void jvm_requests_ask(struct jvm_requests *requests, bool at_once);
/* The next process that has written its map; or 0. */
pid_t jvm_requests_take(struct jvm_requests *requests);
