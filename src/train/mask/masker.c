#include "train/mask/masker.h"

enum { COVERED_CELLS = 1 << 19 };

static const MaskerType *const types[MASKER_KINDS] = {
    [MASKER_LEARNED] = &learned_masker, [MASKER_RANDOM] = &random_masker,
    [MASKER_SAMPLED] = &sampled_masker, [MASKER_ERASE] = &erasing_masker,
    [MASKER_PATTERN] = &pattern_masker,
};

Status masker_create(Comm comm, Arena *arena, const MaskerPlan *plan, const TrainingData *data,
                     int64_t max_train, int64_t max_test, Masker *masker) {
    const int64_t max_rows = divide_up(max_train, comm.size);
    // A table is covered in few and large draws, which for the sampled masker each cost messages.
    const int64_t covered =
        min_i64(divide_up(data->train.matrix.rows.total, comm.size),
                COVERED_CELLS / max_i64(plan->column_count, COVERED_CELLS / MATRIX_MAX_ROWS));
    const int64_t max_drawn = max_i64(max_rows, masker_learns(plan) ? 0 : covered);
    *masker = (Masker){.comm = comm,
                       .plan = plan,
                       .data = data,
                       .max_train = max_train,
                       .max_test = max_test,
                       .max_rows = max_rows,
                       .max_drawn = max_drawn,
                       .hidden = ARENA_ARRAY(arena, float, max_drawn * plan->column_count)};
    TRY(comm_agree(comm, arena_status(arena)));
    const MaskerType *type = types[plan->kind];
    return plan->column_count > 0 && type->prepare ? type->prepare(masker, arena) : STATUS_OK;
}

Status masker_draw(Masker *masker, RandomKey key, const Batch *batch, Mask *mask) {
    const MaskerPlan *plan = masker->plan;
    *mask = (Mask){plan->column_count, plan->columns, masker->hidden};
    return plan->column_count > 0 ? types[plan->kind]->draw(masker, key, batch) : STATUS_OK;
}

Spool *masker_hidden_cells(const Masker *masker, SpoolFile *file, int64_t rows, Arena *arena) {
    return spool_create(file, arena, (SpoolShape){rows, max_i64(masker->plan->column_count, 1), 1});
}

static void count_missing(const InputLayout *layout, const float *row, Mask mask, int64_t i,
                          double *counts) {
    for (int c = 0; c < layout->column_count; c++)
        counts[c] += layout_is_missing(layout, row, c);
    for (int h = 0; h < mask.column_count; h++)
        counts[mask.columns[h]] += mask.values[i * mask.column_count + h] != 0 &&
                                   !layout_is_missing(layout, row, mask.columns[h]);
}

Status masker_cover(Masker *masker, RandomKey key, const Examples *examples, Spool *hidden,
                    double *counts) {
    const InputLayout *layout = &masker->data->layout;
    const int64_t size = min_i64(masker->max_drawn, MATRIX_MAX_ROWS);
    for (int64_t number = 0; number < examples_chunk_count(masker->comm, examples, size);
         number++) {
        const Batch chunk = examples_chunk(examples, number, size);
        Mask mask;
        TRY(masker_draw(masker, key, &chunk, &mask));
        for (int64_t i = 0; i < chunk.rows.count && counts; i++)
            count_missing(layout, chunk.values + i * layout->row_cells, mask, i, counts);
        for (int64_t i = 0; i < chunk.rows.count && hidden; i++) {
            bool *hides = spool_edit(hidden, number * size + i, 1);
            for (int h = 0; h < mask.column_count; h++)
                hides[h] = mask.values[i * mask.column_count + h] != 0;
        }
    }
    return STATUS_OK;
}

Status masker_blank(Masker *masker, RandomKey key, const Examples *sample, float *cells) {
    const InputLayout *layout = &masker->data->layout;
    const int64_t size = min_i64(masker->max_drawn, MATRIX_MAX_ROWS);
    for (int64_t number = 0; number < examples_chunk_count(masker->comm, sample, size); number++) {
        const Batch chunk = examples_chunk(sample, number, size);
        Mask mask;
        TRY(masker_draw(masker, key, &chunk, &mask));
        for (int64_t i = 0; i < chunk.rows.count; i++, cells += layout->row_cells)
            for (int h = 0; h < mask.column_count; h++, mask.values++)
                for (int k = 0; k < layout_channels(layout) && *mask.values != 0; k++)
                    cells[layout->columns[mask.columns[h]].first_cell + k] = NAN;
    }
    return STATUS_OK;
}

Status masker_missing_rates(const Masker *masker, double *counts, int64_t rows, Arena *arena,
                            MissingRates *rates) {
    const TrainingData *data = masker->data;
    const int columns = data->layout.column_count;
    *rates = (MissingRates){.of = ARENA_ARRAY(arena, MissingRate, columns)};
    TRY(comm_agree(masker->comm, arena_status(arena)));
    comm_reduce_all(masker->comm, counts, columns, MPI_DOUBLE, MPI_SUM);
    for (int c = 0; c < columns; c++) {
        const MissingRate rate = {.column = data->layout.columns[c].name,
                                  .train = data->train_missing[c],
                                  .masked = counts[c] / (double)rows,
                                  .test = data->test_missing[c]};
        if (rate.train > 0 || rate.masked > 0 || rate.test > 0)
            rates->of[rates->count++] = rate;
        rates->overall.train += rate.train / columns;
        rates->overall.masked += rate.masked / columns;
        rates->overall.test += rate.test / columns;
    }
    return STATUS_OK;
}

static Status draw_cell_by_cell(Masker *masker, RandomKey key, const Batch *batch) {
    const MaskerPlan *plan = masker->plan;
    for (int64_t i = 0; i < batch->rows.count; i++) {
        Random random = random_stream(key, batch->rows.first + i);
        for (int h = 0; h < plan->column_count; h++)
            masker->hidden[i * plan->column_count + h] =
                random_word(&random) < 0x1p32 * masker_needed_rate(masker->data, plan->columns[h]);
    }
    return STATUS_OK;
}

const MaskerType random_masker = {.draw = draw_cell_by_cell};
