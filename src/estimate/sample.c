#include "estimate/sample.h"

#include "base/order.h"
#include "stats/sample.h"

// The sample grows with the table, so the time stays linear, and shrinks with the outcomes.
enum { MIN_ROWS = 2048, USUAL_ROWS = 8192, MAX_ROWS = 32768, MAX_CELLS = 1 << 21 };
static const double TABLE_SHARE = 1.0 / 64, FEW_OUTCOMES = 4;

// A number may pass the sample's range by this share of it.
static const float REACH = 0.5F;

int outcome_sample_rows(double rows, int width, int outcomes) {
    const double wanted =
        clip(rows * TABLE_SHARE, USUAL_ROWS, MAX_ROWS) * fmin(sqrt(FEW_OUTCOMES / outcomes), 1);
    return (int)fmin(rows, fmax(fmin(wanted, MAX_CELLS / fmax(width, 1)), MIN_ROWS));
}

// The most that any arm gives, so that the small ones give all their rows.
static int rows_of_arm(const Study *study) {
    double total = 0;
    for (const Arm *arm = study->arms; arm < study->arms + study->arm_count; arm++)
        total += arm->cells ? (double)arm->rows->rows.total : 0;
    const int wanted =
        outcome_sample_rows(total, arm_frame(study->arms)->width, study->outcomes->count);
    int low = 1, high = wanted;
    while (low < high) {
        const int middle = (low + high) / 2;
        int64_t given = 0;
        for (const Arm *arm = study->arms; arm < study->arms + study->arm_count; arm++)
            given += arm->cells ? min_i64(arm->rows->rows.total, middle) : 0;
        if (given < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// `draws` are the clusters' hashes, or -1.
static Status gather_arm(Comm comm, int a, const OutcomeSample *sample, float *frame,
                         double *draws) {
    const Study *study = sample->study;
    const Arm *arm = &study->arms[a];
    const RowMatrix *cells = arm_frame(arm), *rows = arm->rows;
    const int64_t start = sample->starts[a], width = study->outcomes->column_count;
    const int count = sample->starts[a + 1] - sample->starts[a];
    const int64_t *listed = sample->rows + start;
    const RowSource outcomes = {rows->rows, width * sizeof(double), .data = arm->cells};
    TRY(rows_gather(comm, row_source_of(cells), listed, count, frame + start * cells->width));
    TRY(rows_gather(comm, outcomes, listed, count, sample->cells + start * width));
    for (int k = 0; k < count; k++) {
        if (!range_holds(rows->rows, listed[k]))
            continue;
        const int64_t i = listed[k] - rows->rows.first;
        sample->folds[start + k] = (uint8_t)row_fold(sample, a, i);
        draws[start + k] = rows->clusters ? (double)rows->clusters[i] : -1;
        if (sample->roots)
            sample->roots[start + k] =
                (float)sqrt(study->has_cell_means ? row_weight(rows, i) : row_units(rows, i));
    }
    return STATUS_OK;
}

static void number_clusters(double *draws, OutcomeSample *sample) {
    enum { PLACES = 1 << 19 };
    for (int i = 0; i < sample->count; i++)
        draws[i] = (draws[i] + 1) * PLACES + i;
    sort_values(draws, sample->count);
    for (int64_t k = 0, last = 0; k < sample->count; k++) {
        const int64_t draw = (int64_t)draws[k] / PLACES;
        sample->cluster_count += draw == 0 || draw != last;
        sample->clusters[(int64_t)draws[k] % PLACES] = sample->cluster_count - 1;
        last = draw;
    }
}

static RowMatrix own_part(Comm comm, float *frame, int width, int first, int end) {
    const RowRange rows = range_of_rank(comm, end - first);
    return (RowMatrix){
        .rows = rows, .width = width, .values = frame + (first + rows.first) * width};
}

static void scale_number(const float *cells, int64_t width, int count, Predictor *p) {
    double n = 0, sum = 0, squares = 0;
    float low = INFINITY, high = -INFINITY;
    for (int64_t i = 0; i < count; i++) {
        const float cell = cells[i * width];
        n += !isnan(cell), sum += isnan(cell) ? 0 : cell;
        low = cell < low ? cell : low, high = cell > high ? cell : high;
    }
    if (!(high > low))
        return;
    const double mean = sum / n;
    for (int64_t i = 0; i < count; i++)
        squares += isnan(cells[i * width]) ? 0 : square(cells[i * width] - mean);
    p->centre = (float)mean, p->factor = (float)fmin(1 / sqrt(squares / n), 1e30);
    const float range = (high - low) * p->factor;
    p->low = (low - p->centre) * p->factor - REACH * range;
    p->high = (high - p->centre) * p->factor + REACH * range;
    const bool has_two_values = squares / n > 0.999 * (mean - low) * (high - mean);
    p->spread = has_two_values ? range / 2 : 1;
}

// Fills a predictor, and its values and bins in the sample.
static void take_column(const BinMapper *mapper, const float *cells, int64_t width, int c,
                        uint8_t *bins, const OutcomeSample *sample) {
    const Study *study = sample->study;
    Predictor *p = &sample->predictors.of[c];
    if (!p->is_category)
        scale_number(cells, width, sample->count, p);
    // Then a missing cell is at its target, and so is a line of 0.
    if (study->known_means) {
        p->centre = (float)study->known_means[p->source];
        p->low = -INFINITY, p->high = INFINITY;
    }
    for (int k = 0; k < mapper->edge_count; k++)
        p->edges[k] = (mapper->edges[k] - p->centre) * p->factor;
    bin_cells(mapper, cells, width, sample->count, bins);
    double sums[BYTE_BINS] = {0}, counts[BYTE_BINS] = {0};
    float *values = sample->columns + (int64_t)c * sample->count;
    for (int64_t i = 0; i < sample->count; i++) {
        values[i] = predictor_value(p, cells[i * width]);
        sample->bins[i * sample->predictors.count + c] = p->first_bin + bins[i];
        sums[bins[i]] += values[i], counts[bins[i]]++;
    }
    p->has_missing = counts[mapper->missing_bin] > 0 && !study->known_means;
    for (int bin = 0; bin < mapper->missing_bin; bin++)
        p->values[bin] = (float)(sums[bin] / fmax(counts[bin], 1));
}

static void take_arm_column(const OutcomeSample *sample) {
    const int c = sample->predictors.arm_column;
    Predictor *p = &sample->predictors.of[c];
    for (int a = 0; a < sample->study->arm_count; a++) {
        p->edges[a] = (float)a;
        for (int64_t i = sample->starts[a]; i < sample->starts[a + 1]; i++) {
            sample->columns[(int64_t)c * sample->count + i] = (float)a;
            sample->bins[i * sample->predictors.count + c] = p->first_bin + a;
        }
    }
}

// The two tables tell which columns of a very wide one to keep: those that differ most.
static Status fit_predictors(Comm comm, float *frame, Arena *arena, OutcomeSample *sample) {
    const Study *study = sample->study;
    const int width = arm_frame(study->arms)->width, split = sample->starts[1];
    const bool has_arms = study->arm_count > 1 && study->arms[1].cells;
    const RowMatrix parts[] = {own_part(comm, frame, width, 0, split),
                               own_part(comm, frame, width, split, sample->count)};
    const RowMatrix *tables[] = {&parts[0], has_arms               ? &parts[1]
                                            : study->arm_count > 1 ? arm_frame(&study->arms[1])
                                                                   : NULL};
    SCOPED_ARENA(scratch);
    BinnedColumns binned;
    TRY(binned_columns_fit(comm, tables, study->encoder, random_key(study->seed, "outcome bins"),
                           &scratch, &binned));
    const int count = binned.count + has_arms;
    Predictors *predictors = &sample->predictors;
    *predictors = (Predictors){.count = count,
                               .of = ARENA_ARRAY(arena, Predictor, count),
                               .arm_column = has_arms ? binned.count : -1};
    sample->columns = arena_alloc(arena, count, sample->count * sizeof(float));
    sample->bins = arena_alloc(arena, count, sample->count * sizeof(uint32_t));
    uint8_t *bins = ARENA_ARRAY(&scratch, uint8_t, sample->count);
    TRY(comm_agree(comm, arenas_status(arena, &scratch)));
    for (int c = 0; c < count; c++) {
        const BinnedColumn *column = c < binned.count ? &binned.of[c] : NULL;
        predictors->of[c] =
            (Predictor){.source = column ? column->source : -1,
                        .is_category = !column || column->mapper.is_category,
                        .factor = 1,
                        .low = -INFINITY,
                        .high = INFINITY,
                        .spread = 1,
                        .first_bin = predictors->bin_count,
                        .bin_count = column ? column_bins(column) : study->arm_count + 2};
        predictors->bin_count += predictors->of[c].bin_count;
        if (column)
            take_column(&column->mapper, frame + column->source, width, c, bins, sample);
        else
            take_arm_column(sample);
    }
    return STATUS_OK;
}

Status outcome_sample_draw(Comm comm, const Study *study, Arena *arena, OutcomeSample *sample) {
    *sample = (OutcomeSample){.study = study,
                              .isa = isa_chosen(),
                              .fold_key = random_key(study->seed, "outcome folds"),
                              .is_whole = true};
    SCOPED_ARENA(scratch);
    PrioritySample drawn[MAX_ARMS] = {0};
    const int most = rows_of_arm(study);
    bool has_counts = false, has_clusters = false;
    for (int a = 0; a < study->arm_count; a++) {
        const Arm *arm = &study->arms[a];
        if (arm->cells) {
            TRY(priority_sample(comm, arm->rows, arm->weights,
                                random_subkey(random_key(study->seed, "outcome sample"), a), most,
                                &scratch, &drawn[a]));
            sample->is_whole &= drawn[a].is_whole;
            has_counts |= arm->rows->counted_rows > arm->rows->rows.total;
            has_clusters |= arm->rows->clusters != NULL;
        }
        sample->starts[a + 1] = sample->count += drawn[a].count;
    }
    const int count = sample->count, width = arm_frame(study->arms)->width;
    sample->fold_count = has_counts && !has_clusters && !study->has_cell_means ? 1 : MAX_FOLDS;
    sample->rows = ARENA_ARRAY(arena, int64_t, count);
    sample->cells = arena_alloc(arena, count, study->outcomes->column_count * sizeof(double));
    sample->folds = ARENA_ARRAY(arena, uint8_t, count);
    sample->tilts = ARENA_ARRAY(arena, float, count);
    sample->roots = has_counts ? ARENA_ARRAY(arena, float, count) : NULL;
    sample->clusters = has_clusters ? ARENA_ARRAY(arena, int32_t, count) : NULL;
    float *frame = arena_alloc(&scratch, count, width * sizeof(float));
    double *draws = ARENA_ARRAY(&scratch, double, count);
    TRY(comm_agree(comm, arenas_status(arena, &scratch)));
    for (int a = 0; a < study->arm_count && study->arms[a].cells; a++) {
        memcpy(sample->rows + sample->starts[a], drawn[a].rows, drawn[a].count * sizeof(int64_t));
        for (int k = 0; k < drawn[a].count; k++)
            sample->tilts[sample->starts[a] + k] = drawn[a].weighted[k] - drawn[a].plain[k];
        TRY(gather_arm(comm, a, sample, frame, draws));
    }
    comm_reduce_all(comm, sample->folds, count, MPI_UINT8_T, MPI_BOR);
    if (has_counts)
        comm_reduce_all(comm, sample->roots, count, MPI_FLOAT, MPI_SUM);
    if (has_clusters) {
        comm_reduce_all(comm, draws, count, MPI_DOUBLE, MPI_SUM);
        number_clusters(draws, sample);
    }
    return fit_predictors(comm, frame, arena, sample);
}
