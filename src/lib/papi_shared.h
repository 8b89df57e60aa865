/* What the files of the PAPI layer share. They use libpmutop's public interface only. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"
#include "lib/papi.h"
#include "lib/pmutop.h"

/* Returns a PAPI code, and keeps a failure for PAPI_perror(). */
int papi_result(int code);
/* The same for a pmutop_status. */
int papi_result_of(int status);
/* NULL for an unknown code. */
const char *papi_event_name(int code);
/* For pmutop_set_create(), by PAPI_set_domain(). */
unsigned papi_set_flags(void);
void papi_destroy_all_sets(void);
/* Ends the calling thread's rate or counters. */
void papi_end_high_level(void);
