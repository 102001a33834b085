#include "support/binned_toy.h"

#include "boost/fit.h"
#include "boost/losses.h"
#include "store/checksum.h"
#include "store/json.h"

enum { TOTAL = 1500 };

// The labels are 1 with the odds that the signal and a rule for trees give. The last third of the
// rows have no weight, so the last of three ranks has none to learn from.
static void toy_classes(Comm comm, SpoolFile *file, Arena *arena, Toy *toy) {
    toy_table(comm, TOTAL, arena, toy);
    for (int64_t i = 0, row = toy->cells.rows.first; i < toy->cells.rows.count; i++, row++) {
        Random random = random_stream(random_key(0, "classes"), row);
        const float *cells = matrix_rows(&toy->cells, i, 1);
        const bool is_ruled =
            (int)cells[TOY_CATEGORY] % 2 && (int)cells[TOY_COUNT] % 2 && !isnan(cells[TOY_HOLED]);
        const double odds = exp(2.0 * toy_signal(cells) - 5 * is_ruled);
        toy->labels[i] = random_uniform(&random) < odds / (1 + odds);
        toy->weights[i] *= row < TOTAL * 2 / 3 ? 0.5 : 0;
    }
    toy->job.spool_file = file;
    toy_descent(toy, logistic_loss(), arena);
}

typedef struct {
    int stops, steps;
    double turn;
} Stopper;

// At the first step of each family's turn, and now and then within it.
static bool asks_to_stop(void *context, const char *phase, double fraction) {
    (void)phase;
    Stopper *stopper = context;
    const double turn = ceil(fraction * FAMILY_COUNT);
    const bool stops = turn > stopper->turn || ++stopper->steps % 16 == 0;
    stopper->turn = fmax(stopper->turn, turn);
    return stops;
}

static Ensemble fit(Toy *toy, const Trial *trial, Stopper *stopper, Arena *arena, double *gain) {
    const Comm comm = toy->job.comm;
    for (;; stopper->stops++) {
        Ensemble ensemble = ensemble_alloc(arena, toy->columns, ensemble_room(TOTAL));
        Job job = {comm,
                   {.progress = stopper ? asks_to_stop : NULL, .context = stopper},
                   .spool_file = toy->job.spool_file,
                   .seconds_between_saves = 1e9};
        SCOPED_JSON *identity = json_object();
        if (stopper)
            ck_assert_ok(
                checkpoint_open(comm, scratch_path("fit.h5"), identity, identity, &job.checkpoint));
        ck_assert_ok(ensemble_keep(&job, TOY_WIDTH, &ensemble));
        const Status status =
            ensemble_fit(&job, &toy->descent, random_key(0, "fit"), trial, &ensemble, gain);
        if (status == STATUS_OK)
            checkpoint_remove(comm, &job.checkpoint);
        checkpoint_close(&job.checkpoint);
        if (status != STATUS_STOPPED || !stopper) {
            ck_assert_ok(status);
            ck_assert(ensemble_is_valid(&ensemble, TOY_WIDTH));
            return ensemble;
        }
    }
}

static void score_fresh_rows(const Ensemble *ensemble, float *signals, float *scores) {
    float cells[BINNED_TILE][TOY_WIDTH];
    uint8_t bins[TOY_WIDTH * BINNED_TILE] = {0};
    for (int i = 0; i < BINNED_TILE; i++) {
        toy_row(TOTAL + i, cells[i]);
        signals[i] = toy_signal(cells[i]);
        scores[i] = 0;
    }
    ensemble_add_to_rows(ensemble, cells[0], TOY_WIDTH, BINNED_TILE, 1, bins, scores);
}

// Of the trial, the gain and the scores of fresh rows.
static uint32_t checksum_of_fit(Comm comm, bool is_spooled, Stopper *stopper) {
    SCOPED(spool_file_close) SpoolFile *file = NULL;
    SCOPED_ARENA(arena);
    if (is_spooled)
        ck_assert_ok(spool_file_open(scratch_path(""), &file));
    Toy toy;
    toy_classes(comm, file, &arena, &toy);
    ck_assert(comm.size != 3 || (toy.rows.tile_count == 0) == (comm.rank == 2));
    struct {
        Trial trial;
        double gain;
        float signals[BINNED_TILE], scores[BINNED_TILE];
    } found;
    ck_assert_ok(ensemble_try(&toy.job, &toy.descent, random_key(0, "try"), 0, &found.trial));
    ck_assert_double_gt(trial_gain(&found.trial), 10);
    // Every family gets a turn, and the network goes first, since it could add little to the rest.
    Trial trial = found.trial;
    for (Family family = 0; family < FAMILY_COUNT; family++)
        trial.gains[family] = 10 << 2 * family;
    const Ensemble ensemble = fit(&toy, &trial, stopper, &arena, &found.gain);
    ck_assert_int_eq(ensemble.size.networks, 1);
    ck_assert_int_gt(ensemble.size.grids, 0);
    ck_assert_int_gt(ensemble.size.leaves, 0);
    score_fresh_rows(&ensemble, found.signals, found.scores);
    return checksum_add(0, &found, sizeof found);
}

// Of three ranks, two fit together while the third fits alone, and then all three fit.
START_TEST(ranks_spools_and_stops_change_no_bit) {
    MPI_Comm part;
    MPI_Comm_split(MPI_COMM_WORLD, world().rank / 2, 0, &part);
    const uint32_t plain = checksum_of_fit(comm_wrap(part), false, NULL);
    MPI_Comm_free(&part);
    Stopper stopper = {0};
    ck_assert_uint_eq(checksum_of_fit(world(), true, &stopper), plain);
    ck_assert_int_ge(stopper.stops, 3);
}

// Each family by itself, under a loss that is not the logistic one.
START_TEST(a_family_predicts_fresh_rows_and_reports_its_gain) {
    SCOPED_ARENA(arena);
    Toy toy;
    toy_table(world(), TOTAL, &arena, &toy);
    toy_descent(&toy, squared_loss(8), &arena);
    Trial trial = {0};
    trial.gains[_i] = 100;
    double gain, error = 0, variance = 0;
    const Ensemble ensemble = fit(&toy, &trial, NULL, &arena, &gain);
    float signals[BINNED_TILE], scores[BINNED_TILE];
    score_fresh_rows(&ensemble, signals, scores);
    for (int i = 0; i < BINNED_TILE; i++) {
        error += square(scores[i] - signals[i]);
        variance += square(signals[i]);
    }
    ck_assert_double_lt(error, 0.6 * variance);
    descent_restart(&toy.descent);
    ck_assert_double_eq(gain, descent_loss(&toy.descent) -
                                  descent_loss_with(&toy.descent, ensemble_add, &ensemble, 1));
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, ranks_spools_and_stops_change_no_bit);
    if (world().size == 1)
        tcase_add_loop_test(tests, a_family_predicts_fresh_rows_and_reports_its_gain, 0,
                            FAMILY_COUNT);
}
