#include "train/copies.h"

#include "comm/memory.h"

typedef struct {
    const MaskerPlan *plan;
    int channels;
    int *table_columns; // [plan->column_count][channels]: of what the masker may hide
    Spool *hidden;
    int64_t *source_rows;
    OutputColumn *columns;
    Cells *cells;
} Copier;

static void blank_hidden_cells(const Copier *copier, Scan *scan) {
    for (int i = 0; i < scan->count; i++) {
        const bool *hidden =
            spool_read(copier->hidden, scan->first - scan->table->rows.first + i, 1);
        for (int h = 0; h < copier->plan->column_count; h++)
            for (int c = 0; c < copier->channels && hidden[h]; c++)
                scan_blank(scan, i, copier->table_columns[h * copier->channels + c]);
    }
}

static Status write_copy(const Copier *copier, const Table *table, TableWriter *writer) {
    SCOPED(scan_end) Scan scan = {0};
    TRY(scan_begin_copy(table, writer->plan.path, &scan));
    table_columns_of_scan(&scan, copier->columns, copier->cells);
    table_writer_begin_part(writer, table->rows.count);
    while (scan_next(&scan)) {
        blank_hidden_cells(copier, &scan);
        for (int i = 0; i < scan.count; i++)
            copier->source_rows[i] = left_out_place(&table->left_out, scan.first + i);
        table_writer_add(writer, scan.count, copier->cells);
    }
    TRY(scan_status(&scan));
    return table_writer_end_part(writer);
}

static Status create_copier(const Job *job, Arena *arena, const Masker *masker, const Table *table,
                            Copier *copier) {
    const MaskerPlan *plan = masker->plan;
    const InputLayout *layout = &masker->data->layout;
    const SourceColumn *sources = layout->encoder->sources;
    const int last = table->column_count, channels = layout_channels(layout);
    *copier =
        (Copier){.plan = plan,
                 .channels = channels,
                 .table_columns = ARENA_ARRAY(arena, int, (plan->column_count * channels)),
                 .hidden = masker_hidden_cells(masker, job->spool_file, table->rows.count, arena),
                 .source_rows = ARENA_ARRAY(arena, int64_t, SCAN_BLOCK_ROWS),
                 .columns = ARENA_ARRAY(arena, OutputColumn, last + 1),
                 .cells = ARENA_ARRAY(arena, Cells, last + 1)};
    TRY(comm_agree(table->comm, arena_status(arena)));
    for (int h = 0; h < plan->column_count; h++)
        for (int c = 0; c < channels; c++)
            copier->table_columns[h * channels + c] =
                table_find(table, sources[plan->columns[h] * channels + c].name);
    copier->columns[last] =
        (OutputColumn){.name = "source_row", .type = CELL_INTEGER, .fill = fill_with_place};
    copier->cells[last] = (Cells){.values = copier->source_rows};
    return STATUS_OK;
}

static void keep_masks(const Copier *copier, const Table *table, int64_t copies, int64_t copy,
                       bool *masks) {
    for (int64_t i = 0; i < table->rows.count; i++) {
        const bool *hidden = spool_read(copier->hidden, i, 1);
        bool *row = masks + (i * copies + copy) * table->column_count;
        for (int h = 0; h < copier->plan->column_count; h++, hidden++)
            for (int c = 0; c < copier->channels; c++)
                row[copier->table_columns[h * copier->channels + c]] = *hidden;
    }
}

static Status begin_file(const Job *job, const Copier *copier, const Table *table,
                         const CopiesPlan *copies, TableWriter *writer) {
    TablePlan file = copies->file;
    SCOPED(scan_end) Scan scan = {0};
    TRY(scan_begin_copy(table, file.path, &scan));
    table_columns_of_scan(&scan, copier->columns, copier->cells);
    file.total_rows = (copies->copies + copies->keeps_original) * table->rows.total;
    file.rows_of = table;
    file.column_count = table->column_count + 1;
    file.columns = copier->columns;
    TRY(table_writer_begin(job, &file, writer));
    return copies->keeps_original ? write_copy(copier, table, writer) : STATUS_OK;
}

static Status allocate_masks(const Table *table, int64_t copies, Arena *arena, bool **masks) {
    const int64_t row_bytes = copies * table->column_count;
    TRY(memory_check(table->comm, (double)table->rows.count * (double)row_bytes,
                     "keeping the masks of all copies, without --out,"));
    *masks = arena_alloc(arena, table->rows.count, row_bytes);
    return comm_agree(table->comm, arena_status(arena));
}

static Status write_copies(Loop *loop, const Table *table, const CopiesPlan *copies, Arena *arena,
                           TrainOutcome *outcome) {
    Job *job = loop->job;
    const TrainingData *data = loop->data;
    const bool has_file = copies->file.path;
    SCOPED_ARENA(scratch);
    double *counts = ARENA_ARRAY(&scratch, double, data->layout.column_count);
    Copier copier;
    TRY(create_copier(job, &scratch, &loop->masker, table, &copier));
    SCOPED(table_writer_discard) TableWriter writer = {0};
    TRY(has_file ? begin_file(job, &copier, table, copies, &writer)
                 : allocate_masks(table, copies->copies, arena, &outcome->masks));
    for (int64_t copy = 0; copy < copies->copies; copy++) {
        const RandomKey key = random_subkey(random_key(loop->plan->seed, "copies"), copy);
        TRY(masker_cover(&loop->masker, key, &data->train, copier.hidden, counts));
        if (has_file)
            TRY(write_copy(&copier, table, &writer));
        else
            keep_masks(&copier, table, copies->copies, copy, outcome->masks);
        if (copy + 1 < copies->copies)
            TRY(job_step(job, (double)(copy + 1) / (double)copies->copies));
    }
    TRY(masker_missing_rates(&loop->masker, counts, copies->copies * table->rows.total, arena,
                             &outcome->missing));
    TRY(job_spool_status(job));
    return has_file ? table_writer_commit(&writer) : STATUS_OK;
}

Status write_masked_copies(Job *job, const TrainPlan *plan, const TrainingData *data,
                           const Table *table, const CopiesPlan *copies, Arena *arena,
                           TrainOutcome *outcome, Previews *previews) {
    SCOPED_ARENA(scratch);
    SCOPED_STATE(state, job);
    if (masker_learns(&plan->masker))
        job_begin_state(job, plan_state_version(plan));
    Loop loop;
    TRY(loop_check_memory(job, plan, data));
    TRY(loop_create(job, &scratch, plan, data, &loop));
    TRY(loop_run_to(&loop, 0, 0));
    *outcome = (TrainOutcome){0};
    history_curves(&loop.history, 0, plan->masker.steps, outcome->curves);
    job_phase(job, "write");
    TRY(write_copies(&loop, table, copies, arena, outcome));
    previews_take(&loop, previews);
    return STATUS_OK;
}
