// The cost model for tables too large to make here: bench_forecast ROWS RANKS. It is calibrated as
// --dry-run would, on normal rows of 16 columns.
#include "kmm/cost.h"
#include "support/reference.h"

#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 16, SAMPLE_ROWS = 8192 };

static RowMatrix normal_rows(Arena *arena, Random *random, double mean) {
    return (RowMatrix){.rows = {.total = SAMPLE_ROWS, .count = SAMPLE_ROWS},
                       .width = WIDTH,
                       .values = normal_values(arena, random, SAMPLE_ROWS * WIDTH, mean)};
}

static Status project(KmmMethod method, int64_t rows, int ranks) {
    SCOPED_ARENA(arena);
    Random random = random_stream(random_key(0, "benchmark"), 0);
    const RowMatrix train = normal_rows(&arena, &random, -0.125),
                    test = normal_rows(&arena, &random, 0.125);
    KmmOptions options = kmm_default_options();
    options.method = method;
    options.kernel = method == KMM_AUTO ? KMM_LEARNED : KMM_GAUSSIAN;
    KmmPlan plan;
    TRY(kmm_plan(&options, rows, rows, (KmmWidth){WIDTH, WIDTH}, &plan));
    plan.bandwidths = (Bandwidths){.count = 1, .sigma = {sqrt(WIDTH)}};
    Rates rates;
    TRY(kmm_calibrate(comm_wrap(MPI_COMM_SELF), &plan, &train, &test, &rates));
    Phase phases[KMM_FORECAST_PHASES];
    kmm_forecast(&plan, ranks, &rates, phases);
    const double tables = 2.0 * sizeof(float) * WIDTH * (double)rows / ranks;
    printf("| %s | %.1f | %.0f | %.0f | %.0f |\n",
           method == KMM_AUTO ? "default" : kmm_method_name(method).text,
           phases[0].seconds + phases[1].seconds,
           (double)(phases[0].traffic.bytes + phases[1].traffic.bytes) / 1e6,
           (double)(phases[0].traffic.messages + phases[1].traffic.messages),
           (tables + kmm_bytes_needed(&plan, (Comm){.size = ranks})) / 1e6);
    return STATUS_OK;
}

int main(int argc, char **argv) {
    if (argc != 3)
        return fputs("usage: bench_forecast ROWS RANKS\n", stderr), 2;
    MPI_Init(&argc, &argv);
    static const KmmMethod methods[] = {KMM_AUTO, KMM_EVFKMM, KMM_LANDMARK};
    Status status = STATUS_OK;
    for (int i = 0; i < LENGTH_OF(methods) && status == STATUS_OK; i++)
        status = project(methods[i], strtoll(argv[1], NULL, 10), (int)strtol(argv[2], NULL, 10));
    if (status != STATUS_OK)
        fprintf(stderr, "%s\n", error_message());
    MPI_Finalize();
    return (int)status;
}
