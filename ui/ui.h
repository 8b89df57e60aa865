/* The interactive screen: the one entry point of this folder. The main thread. */
#pragma once

#include "query/query.h"
#include "session/config.h"
#include "session/session.h"
#include "ui/output_log.h"

struct ui_options {
    struct query query;     /* how the hotspot table starts, and at which time */
    enum children children; /* once there are stacks */
    bool show_samples;
    int signals;            /* a signalfd for the signals that end, stop, continue and resize */
    struct output_log *log; /* or NULL */
    const struct sampling *sampling;
    const struct config *config;
    const char *store;   /* of history, into which a live view goes back; or NULL */
    bool shows_branches; /* at first */
};

/* Until the user quits. */
bool ui_run(struct session *session, const struct ui_options *options, struct error *error);
