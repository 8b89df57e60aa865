/* The MPI calls that are measured: X(name, kind, number of arguments, bytes).
 *
 * The bytes are an expression over the arguments a0 to a11, which is evaluated after a call has
 * succeeded. It may read only those that are significant on this rank. */
#pragma once

#define SENT unless_null(a3, size_of(a1, a2))
#define GIVEN (in_place(a0) ? size_of(a4, a5) : size_of(a1, a2))
#define GIVEN_V(comm) (in_place(a0) ? own_size(a4, a6, comm) : size_of(a1, a2))
#define GATHERED(root) (only_receives(root) ? 0 : GIVEN)
#define GATHERED_V(root, comm) (only_receives(root) ? 0 : GIVEN_V(comm))
#define SCATTERED (only_receives(a6) ? 0 : in_place(a3) ? size_of(a1, a2) : size_of(a4, a5))
#define SCATTERED_V (only_receives(a7) ? 0 : in_place(a4) ? own_size(a1, a3, a8) : size_of(a5, a6))
#define EXCHANGED_V (in_place(a0) ? all_sizes(a5, a7, a8) : all_sizes(a1, a3, a8))

/* clang-format off */
#define POINT(X, name, arguments, bytes) X(name, "point-to-point", arguments, bytes)
#define WAIT(X, name, arguments) X(name, "wait", arguments, 0)
/* A collective, and its twin that takes a request. */
#define BOTH(X, name, twin, arguments, twin_arguments, bytes) \
    X(name, "collective", arguments, bytes) X(twin, "collective", twin_arguments, bytes)
#define FILE_IO(X, verb) \
    X(File_##verb, "file", 5, size_of(a2, a3)) X(File_##verb##_all, "file", 5, size_of(a2, a3)) \
    X(File_##verb##_at, "file", 6, size_of(a3, a4)) X(File_##verb##_at_all, "file", 6, size_of(a3, a4)) \
    X(File_##verb##_shared, "file", 5, size_of(a2, a3))

#define MEASURED_CALLS(X) \
    POINT(X, Send, 6, SENT) POINT(X, Bsend, 6, SENT) POINT(X, Ssend, 6, SENT) POINT(X, Rsend, 6, SENT) \
    POINT(X, Isend, 7, SENT) POINT(X, Ibsend, 7, SENT) POINT(X, Issend, 7, SENT) \
    POINT(X, Irsend, 7, SENT) POINT(X, Irecv, 7, SENT) POINT(X, Recv, 7, received(a6, a1, a2)) \
    POINT(X, Sendrecv, 12, SENT + received(a11, a6, a7)) \
    POINT(X, Sendrecv_replace, 9, SENT + received(a8, a1, a2)) \
    POINT(X, Mrecv, 5, received(a4, a1, a2)) POINT(X, Imrecv, 5, size_of(a1, a2)) \
    POINT(X, Start, 1, 0) POINT(X, Startall, 2, 0) \
    WAIT(X, Wait, 2) WAIT(X, Waitall, 3) WAIT(X, Waitany, 4) WAIT(X, Waitsome, 5) \
    WAIT(X, Test, 3) WAIT(X, Testall, 4) WAIT(X, Testany, 5) WAIT(X, Testsome, 5) \
    WAIT(X, Probe, 4) WAIT(X, Iprobe, 5) WAIT(X, Mprobe, 5) WAIT(X, Improbe, 6) \
    BOTH(X, Barrier, Ibarrier, 1, 2, 0) BOTH(X, Bcast, Ibcast, 5, 6, unless_null(a3, size_of(a1, a2))) \
    BOTH(X, Reduce, Ireduce, 7, 8, unless_null(a5, size_of(a2, a3))) \
    BOTH(X, Allreduce, Iallreduce, 6, 7, size_of(a2, a3)) \
    BOTH(X, Scan, Iscan, 6, 7, size_of(a2, a3)) BOTH(X, Exscan, Iexscan, 6, 7, size_of(a2, a3)) \
    BOTH(X, Gather, Igather, 8, 9, GATHERED(a6)) BOTH(X, Gatherv, Igatherv, 9, 10, GATHERED_V(a7, a8)) \
    BOTH(X, Scatter, Iscatter, 8, 9, SCATTERED) BOTH(X, Scatterv, Iscatterv, 9, 10, SCATTERED_V) \
    BOTH(X, Allgather, Iallgather, 7, 8, GIVEN) BOTH(X, Allgatherv, Iallgatherv, 8, 9, GIVEN_V(a7)) \
    BOTH(X, Alltoall, Ialltoall, 7, 8, GIVEN * peers(a6)) \
    BOTH(X, Alltoallv, Ialltoallv, 9, 10, EXCHANGED_V) BOTH(X, Alltoallw, Ialltoallw, 9, 10, 0) \
    BOTH(X, Reduce_scatter, Ireduce_scatter, 6, 7, own_size(a2, a3, a5)) \
    BOTH(X, Reduce_scatter_block, Ireduce_scatter_block, 6, 7, size_of(a2, a3)) \
    X(File_open, "file", 5, 0) X(File_close, "file", 1, 0) X(File_sync, "file", 1, 0) \
    X(File_set_view, "file", 6, 0) X(File_seek, "file", 3, 0) \
    FILE_IO(X, read) FILE_IO(X, write) FILE_IO(X, iread) FILE_IO(X, iwrite) \
    X(File_read_ordered, "file", 5, size_of(a2, a3)) X(File_write_ordered, "file", 5, size_of(a2, a3))
/* clang-format on */
