/* Files from the debuginfod servers in $DEBUGINFOD_URLS. libdebuginfod is loaded only then, as it
 * brings all of libcurl with it. */
#pragma once

#include <stdatomic.h>

#include "symbolize/module.h"

enum download_kind { DOWNLOAD_DEBUG_FILE, DOWNLOAD_PROGRAM };

/* Shared with the thread that watches. The numbers are only shown, so they order nothing. */
struct download_progress {
    _Atomic uint64_t received_bytes, total_bytes;
    atomic_bool abandoned;
    int bell; /* rung now and then */
    uint64_t rung_ns;
};

enum download_result { DOWNLOADED, DOWNLOAD_FAILED, DOWNLOAD_LACKS_LIBRARY };

bool download_is_configured(void);
/* Into the client's cache. Slow. Any thread. */
enum download_result download(const struct build_id *id, enum download_kind kind,
                              struct download_progress *progress);
/* What any client has downloaded before, unchecked; or -1. */
int download_open_cached(const struct build_id *id, enum download_kind kind);
