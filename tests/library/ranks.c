/* Known MPI calls for two ranks; with an argument, prints the nanoseconds of an empty call. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    static double data[1000];
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (argc > 1) {
        double began = MPI_Wtime();
        for (int i = 0; i < 1000000; i++)
            MPI_Send(data, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
        printf("%f\n", (MPI_Wtime() - began) * 1000);
        return MPI_Finalize();
    }
    for (int i = 0; i < 10; i++) {
        if (rank)
            MPI_Recv(data, 1000, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        else
            MPI_Send(data, 100, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    }
    MPI_File file;
    MPI_Allreduce(MPI_IN_PLACE, data, 5, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, rank * 64, data, 8, MPI_DOUBLE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    return MPI_Finalize();
}
