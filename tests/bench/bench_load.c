// Loads and encodes one table as kmm does, and prints the seconds and the peak bytes of a rank.
#include "base/clock.h"
#include "comm/memory.h"
#include "encode/frame.h"

#include <stdio.h>

static Status load(const Job *job, const char *path) {
    SCOPED(table_close) Table table = {0};
    SCOPED(encoder_release) Encoder encoder = {0};
    SCOPED_ARENA(arena);
    Frame frame;
    const double start = clock_seconds();
    TRY(table_open(job->comm, path, NULL, &table));
    TRY(encoder_fit(job, &table, NULL, &(EncoderOptions){.purpose = ENCODE_FOR_KERNEL}, &encoder));
    TRY(frame_read(job, &encoder, &table, &arena, &frame));
    const double seconds = clock_seconds() - start, peak = comm_max(job->comm, memory_peak_bytes());
    if (job->comm.rank == 0)
        printf("%g %g\n", seconds, peak);
    return STATUS_OK;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    const Job job = {.comm = comm_wrap(MPI_COMM_WORLD)};
    const Status status = argc == 2 ? load(&job, argv[1]) : REFUSE("usage: bench_load TABLE");
    if (status != STATUS_OK && job.comm.rank == 0)
        fprintf(stderr, "%s\n", error_message());
    MPI_Finalize();
    return (int)status;
}
