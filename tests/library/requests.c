/* For two ranks: messages whose sizes are known only when their requests complete. */
#include <mpi.h>
#include <unistd.h>

enum { MANY = 40, ROOM = 1000 };
static double data[MANY][ROOM];

static void post(MPI_Request *requests, int count)
{
    for (int i = 0; i < count; i++)
        MPI_Irecv(data[i], ROOM, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[i]);
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows few of these calls */
/* 47 messages, which end in each kind of wait. */
static void receive(void)
{
    MPI_Request requests[MANY];
    MPI_Status statuses[MANY];
    int done = 0, index, indexes[MANY];
    post(requests, MANY);
    MPI_Waitall(MANY, requests, MPI_STATUSES_IGNORE);
    post(requests, 2);
    MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
    while (!done)
        MPI_Testany(2, requests, &index, &done, statuses);
    post(requests, 3);
    for (int left = 3; left; left -= done)
        MPI_Waitsome(3, requests, &done, indexes, statuses);
    post(requests, 2);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    for (done = 0; !done;)
        MPI_Test(&requests[1], &done, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    MPI_Request request;
    MPI_Comm half;
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; !rank && i < MANY + 7; i++)
        MPI_Send(data, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    if (rank) {
        receive();
        MPI_Recv_init(data, ROOM, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD, &request);
    } else {
        MPI_Send_init(data, 100, MPI_DOUBLE, 1, 1, MPI_COMM_WORLD, &request);
    }
    for (int i = 0; i < 10; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
#if MPI_VERSION >= 4
    MPI_Bcast_c(data, 3, MPI_DOUBLE, 0, MPI_COMM_WORLD);
#endif
    usleep(rank ? 500000 : 0);
    MPI_Comm_split(MPI_COMM_WORLD, rank, 0, &half);
    return MPI_Finalize();
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */
