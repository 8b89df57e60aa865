/* The MPI calls that are measured: X(name, kind, number of arguments, bytes).
 *
 * The bytes are an expression over the arguments a0 to a11, which is evaluated after a call has
 * succeeded. It may read only those that are significant on this rank. Bytes that are known only
 * when a request completes are added to the row of the call that began it. */
#pragma once

#define SENT unless_null(a3, size_of(a1, a2))
#define GIVEN (in_place(a0) ? size_of(a4, a5) : size_of(a1, a2))
#define GIVEN_V(comm) (in_place(a0) ? own_size(a4, a6, comm) : size_of(a1, a2))
#define GATHERED(root) (only_receives(root) ? 0 : GIVEN)
#define GATHERED_V(root, comm) (only_receives(root) ? 0 : GIVEN_V(comm))
#define SCATTERED (only_receives(a6) ? 0 : in_place(a3) ? size_of(a1, a2) : size_of(a4, a5))
#define SCATTERED_V (only_receives(a7) ? 0 : in_place(a4) ? own_size(a1, a3, a8) : size_of(a5, a6))
#define EXCHANGED_V (in_place(a0) ? all_sizes(a5, a7, a8) : all_sizes(a1, a3, a8))
#define EXCHANGED_W (in_place(a0) ? each_size(a5, a7, peers(a8)) : each_size(a1, a3, peers(a8)))
#define AT(argument) (*(const int *)(argument))

/* clang-format off */
/* A call, and its twin for large counts. */
#define WIDE(X, name, kind, arguments, bytes) X(name, kind, arguments, bytes) X(name##_c, kind, arguments, bytes)
#define POINT(X, name, arguments, bytes) WIDE(X, name, "point-to-point", arguments, bytes)
#define PERSISTENT_SEND(X, name) POINT(X, name, 7, note_persistent(a6, SENT, false))
/* How many requests completed, and where their indexes are if they are not the first ones. */
#define WAIT(X, name, arguments, count, indexes) X(name, "wait", arguments, completed(&awaited, count, indexes))
#define PROBE(X, name, arguments) X(name, "wait", arguments, 0)
/* A collective, and its twin that takes a request. */
#define BOTH(X, name, twin, arguments, twin_arguments, bytes) \
    X(name, "collective", arguments, bytes) X(twin, "collective", twin_arguments, bytes)
#define FOUR(X, name, twin, arguments, twin_arguments, bytes) \
    WIDE(X, name, "collective", arguments, bytes) WIDE(X, twin, "collective", twin_arguments, bytes)
#define GROUP(X, name, arguments) X(name, "communicator", arguments, 0)
#define WINDOW(X, name, arguments, bytes) X(name, "one-sided", arguments, bytes)
#define FILE_IO(X, verb, plain, at_offset) \
    WIDE(X, File_##verb, "file", 5, plain) WIDE(X, File_##verb##_all, "file", 5, plain) \
    WIDE(X, File_##verb##_at, "file", 6, at_offset) WIDE(X, File_##verb##_at_all, "file", 6, at_offset) \
    X(File_##verb##_shared, "file", 5, plain)
#define SPLIT_IO(X, verb) \
    X(File_##verb##_all_begin, "file", 4, size_of(a2, a3)) X(File_##verb##_all_end, "file", 3, 0) \
    X(File_##verb##_at_all_begin, "file", 5, size_of(a3, a4)) X(File_##verb##_at_all_end, "file", 3, 0)

#define MEASURED_CALLS(X) \
    POINT(X, Send, 6, SENT) POINT(X, Bsend, 6, SENT) POINT(X, Ssend, 6, SENT) POINT(X, Rsend, 6, SENT) \
    POINT(X, Isend, 7, SENT) POINT(X, Ibsend, 7, SENT) POINT(X, Issend, 7, SENT) POINT(X, Irsend, 7, SENT) \
    POINT(X, Recv, 7, received(a6)) POINT(X, Irecv, 7, unless_null(a3, note_receive(a6, call_id))) \
    POINT(X, Sendrecv, 12, SENT + received(a11)) POINT(X, Sendrecv_replace, 9, SENT + received(a8)) \
    POINT(X, Mrecv, 5, received(a4)) POINT(X, Imrecv, 5, note_receive(a4, call_id)) \
    PERSISTENT_SEND(X, Send_init) PERSISTENT_SEND(X, Bsend_init) PERSISTENT_SEND(X, Ssend_init) \
    PERSISTENT_SEND(X, Rsend_init) POINT(X, Recv_init, 7, note_persistent(a6, 0, true)) \
    X(Start, "point-to-point", 1, started(1, a0, call_id)) \
    X(Startall, "point-to-point", 2, started(a0, a1, call_id)) X(Request_free, "point-to-point", 1, 0) \
    WAIT(X, Wait, 2, 1, 0) WAIT(X, Test, 3, AT(a1) != 0, 0) \
    WAIT(X, Waitall, 3, (int)a0, 0) WAIT(X, Testall, 4, AT(a2) ? (int)a0 : 0, 0) \
    WAIT(X, Waitany, 4, AT(a2) != MPI_UNDEFINED, a2) WAIT(X, Testany, 5, AT(a3) && AT(a2) != MPI_UNDEFINED, a2) \
    WAIT(X, Waitsome, 5, AT(a2), a3) WAIT(X, Testsome, 5, AT(a2), a3) \
    PROBE(X, Probe, 4) PROBE(X, Iprobe, 5) PROBE(X, Mprobe, 5) PROBE(X, Improbe, 6) \
    BOTH(X, Barrier, Ibarrier, 1, 2, 0) FOUR(X, Bcast, Ibcast, 5, 6, unless_null(a3, size_of(a1, a2))) \
    FOUR(X, Reduce, Ireduce, 7, 8, unless_null(a5, size_of(a2, a3))) \
    FOUR(X, Allreduce, Iallreduce, 6, 7, size_of(a2, a3)) \
    FOUR(X, Scan, Iscan, 6, 7, size_of(a2, a3)) FOUR(X, Exscan, Iexscan, 6, 7, size_of(a2, a3)) \
    FOUR(X, Gather, Igather, 8, 9, GATHERED(a6)) BOTH(X, Gatherv, Igatherv, 9, 10, GATHERED_V(a7, a8)) \
    FOUR(X, Scatter, Iscatter, 8, 9, SCATTERED) BOTH(X, Scatterv, Iscatterv, 9, 10, SCATTERED_V) \
    FOUR(X, Allgather, Iallgather, 7, 8, GIVEN) BOTH(X, Allgatherv, Iallgatherv, 8, 9, GIVEN_V(a7)) \
    FOUR(X, Alltoall, Ialltoall, 7, 8, GIVEN * peers(a6)) \
    BOTH(X, Alltoallv, Ialltoallv, 9, 10, EXCHANGED_V) BOTH(X, Alltoallw, Ialltoallw, 9, 10, EXCHANGED_W) \
    BOTH(X, Reduce_scatter, Ireduce_scatter, 6, 7, own_size(a2, a3, a5)) \
    FOUR(X, Reduce_scatter_block, Ireduce_scatter_block, 6, 7, size_of(a2, a3)) \
    BOTH(X, Neighbor_allgather, Ineighbor_allgather, 7, 8, size_of(a1, a2)) \
    BOTH(X, Neighbor_allgatherv, Ineighbor_allgatherv, 8, 9, size_of(a1, a2)) \
    BOTH(X, Neighbor_alltoall, Ineighbor_alltoall, 7, 8, 0) \
    BOTH(X, Neighbor_alltoallv, Ineighbor_alltoallv, 9, 10, 0) \
    BOTH(X, Neighbor_alltoallw, Ineighbor_alltoallw, 9, 10, 0) \
    GROUP(X, Comm_split, 4) GROUP(X, Comm_split_type, 5) GROUP(X, Comm_dup, 2) GROUP(X, Comm_create, 3) \
    GROUP(X, Comm_create_group, 4) GROUP(X, Comm_free, 1) GROUP(X, Cart_create, 6) GROUP(X, Cart_sub, 3) \
    GROUP(X, Graph_create, 6) GROUP(X, Dist_graph_create, 9) GROUP(X, Dist_graph_create_adjacent, 10) \
    GROUP(X, Intercomm_create, 6) GROUP(X, Intercomm_merge, 3) \
    WINDOW(X, Win_create, 6, 0) WINDOW(X, Win_create_dynamic, 3, 0) WINDOW(X, Win_allocate, 6, 0) \
    WINDOW(X, Win_allocate_shared, 6, 0) WINDOW(X, Win_free, 1, 0) WINDOW(X, Win_fence, 2, 0) \
    WINDOW(X, Win_lock, 4, 0) WINDOW(X, Win_unlock, 2, 0) WINDOW(X, Win_lock_all, 2, 0) \
    WINDOW(X, Win_unlock_all, 1, 0) WINDOW(X, Win_flush, 2, 0) WINDOW(X, Win_flush_all, 1, 0) \
    WINDOW(X, Win_flush_local, 2, 0) WINDOW(X, Win_flush_local_all, 1, 0) WINDOW(X, Win_start, 3, 0) \
    WINDOW(X, Win_complete, 1, 0) WINDOW(X, Win_post, 3, 0) WINDOW(X, Win_wait, 1, 0) \
    WINDOW(X, Put, 8, SENT) WINDOW(X, Get, 8, SENT) WINDOW(X, Accumulate, 9, SENT) \
    WINDOW(X, Rput, 9, SENT) WINDOW(X, Rget, 9, SENT) WINDOW(X, Raccumulate, 10, SENT) \
    WINDOW(X, Get_accumulate, 12, unless_null(a6, size_of(a4, a5))) \
    WINDOW(X, Fetch_and_op, 7, unless_null(a3, size_of(1, a2))) \
    WINDOW(X, Compare_and_swap, 7, unless_null(a4, size_of(1, a3))) \
    X(File_open, "file", 5, 0) X(File_close, "file", 1, 0) X(File_sync, "file", 1, 0) \
    X(File_set_view, "file", 6, 0) X(File_seek, "file", 3, 0) X(File_set_size, "file", 2, 0) \
    FILE_IO(X, read, received(a4), received(a5)) FILE_IO(X, write, size_of(a2, a3), size_of(a3, a4)) \
    FILE_IO(X, iread, size_of(a2, a3), size_of(a3, a4)) FILE_IO(X, iwrite, size_of(a2, a3), size_of(a3, a4)) \
    SPLIT_IO(X, read) SPLIT_IO(X, write) \
    X(File_read_ordered, "file", 5, received(a4)) X(File_write_ordered, "file", 5, size_of(a2, a3))
/* clang-format on */
