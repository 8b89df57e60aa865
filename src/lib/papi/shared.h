/* What the files of the PAPI layer share. They use libpmutop's public interface only.
 *
 * Each failure goes through papi_result() once, on its way out to the program. The functions here
 * return PAPI's codes without doing so. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"
#include "lib/papi.h"
#include "lib/pmutop.h"

enum { MOST_CODES = 192 };

#define PAPI_COPY(to, from) snprintf(to, sizeof(to), "%.*s", (int)sizeof(to) - 1, from)

/* errors.c */
/* Returns the code. A failure is kept for PAPI_perror(), and told as PAPI_set_debug() has asked. */
int papi_result(int code);
/* For a failure that is an answer, such as the end of a list: it is only kept. */
int papi_answer(int code);
int papi_code_of(int pmutop_status);
PAPI_debug_option_t papi_debug(void);
int papi_set_debug(PAPI_debug_option_t debug);

/* threads.c */
bool papi_threads_have_ids(void);
int papi_register_thread(void);
void papi_forget_threads(void);
/* The kernel's id of a thread, given that or its pthread_t. 0 if there is none. */
int papi_kernel_tid(unsigned long id);

/* options.c */
/* Whom a set counts, and where. */
struct settings {
    int domain, granularity;
    bool inherits;
    int tid; /* attached to; or 0 */
    int cpu; /* attached to; or PMUTOP_ANY */
};

struct settings papi_default_settings(void);
void papi_reset_defaults(void);
int papi_set_default_inheritance(int inherit);
int papi_available_domains(void);
/* For pmutop_set_create(). */
unsigned papi_flags_of(struct settings settings);

/* component.c */
/* PAPI_OK if this is the CPU's, and the program has not turned it off. */
int papi_check_component(int component);

/* presets.c */
struct papi_preset {
    const char *name, *description;
    unsigned kinds; /* PAPI_PRESET_BIT_... */
};

/* NULL unless the code is a preset's. */
const struct papi_preset *papi_preset(int code);

/* natives.c */
struct papi_native {
    char *name, *description;
    bool is_mask; /* a unit mask of the event before it that is none */
};

/* The list of native events, which is made on first use. NULL past its end. */
const struct papi_native *papi_native_at(size_t index);
/* SIZE_MAX if the list lacks it. */
size_t papi_native_index(const char *name);

/* events.c */
/* NULL for an unknown code. */
const char *papi_event_name(int code);
/* Gives a native event its code, without trying it. */
int papi_native_code(const char *name, int *code);
/* A set of that event alone, for the caller to destroy; or NULL and the failure. */
int papi_try_event(const char *name, pmutop_set **set);
int papi_query(const char *name);

/* high.c */
/* Ends the calling thread's rate or counters. */
void papi_end_high_level(void);
