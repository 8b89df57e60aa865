/* Why a thread waits, and what ends that. Recordings hold these numbers, so new ones come last. */
#pragma once

enum wait_kind {
    WAIT_NONE, /* it runs */
    WAIT_LOCK,
    WAIT_CONDITION, /* a futex that is no mutex, and so may only be waiting for work */
    WAIT_DISK,
    WAIT_NETWORK,
    WAIT_PIPE,
    WAIT_SLEEP,
    WAIT_CHILD,
    WAIT_POLL,
    WAIT_FAULT,
    WAIT_RUNNABLE,
    WAIT_THROTTLED,
    WAIT_OTHER,
    WAIT_REQUEST, /* for a client: on a socket that listens, or that was accepted */
    /* These two are told from a wait's stack, and are not stored. */
    WAIT_GIL,
    WAIT_GC,
    WAIT_KIND_COUNT,
};

enum wait_ending {
    ENDED_UNSEEN,
    ENDED_BY_THREAD,
    ENDED_BY_INTERRUPT,
    ENDED_BY_SCHEDULER,
    NOT_ENDED,
    SEEN_PARKED, /* a task without a thread, whose time is estimated from a look now and then */
    WAIT_ENDING_COUNT
};
