// Opens a table and reads every cell once. Prints the best seconds of three, the peak bytes of a
// rank and the sum of the first numeric column.
#include "base/clock.h"
#include "comm/memory.h"
#include "table/scan.h"

#include <stdio.h>

static Status read_all(Comm comm, const char *path, double *sum) {
    SCOPED(table_close) Table table = {0};
    SCOPED(scan_end) Scan scan = {0};
    SCOPED_ARENA(arena);
    TRY(table_open(comm, path, NULL, &table));
    int *numbers = ARENA_ARRAY(&arena, int, table.column_count), number_count = 0;
    int *texts = ARENA_ARRAY(&arena, int, table.column_count), text_count = 0;
    TRY(comm_agree(comm, arena_status(&arena)));
    for (int c = 0; c < table.column_count; c++) {
        if (table.columns[c].type == COLUMN_TEXT)
            texts[text_count++] = c;
        else
            numbers[number_count++] = c;
    }
    TRY(scan_begin(&table, (ColumnList){number_count, numbers}, (ColumnList){text_count, texts},
                   &scan));
    *sum = 0;
    while (scan_next(&scan))
        for (int row = 0; row < scan.count; row++)
            *sum += scan.numbers[row * number_count];
    *sum = comm_sum(comm, *sum);
    return scan_status(&scan);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    const Comm comm = comm_wrap(MPI_COMM_WORLD);
    Status status = argc == 2 ? STATUS_OK : REFUSE("usage: bench_scan TABLE");
    double seconds = INFINITY, sum = 0;
    for (int repeat = 0; repeat < 3 && status == STATUS_OK; repeat++) {
        const double start = clock_seconds();
        status = read_all(comm, argv[1], &sum);
        seconds = fmin(seconds, clock_seconds() - start);
    }
    const double peak = comm_max(comm, memory_peak_bytes());
    if (comm.rank == 0 && status == STATUS_OK)
        printf("%g %g %.17g\n", seconds, peak, sum);
    else if (comm.rank == 0)
        fprintf(stderr, "%s\n", error_message());
    MPI_Finalize();
    return (int)status;
}
