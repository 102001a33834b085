#include "estimate/outcomes.h"

#include "base/text.h"
#include "encode/coded_labels.h"
#include "encode/respell.h"
#include "estimate/block_sum.h"

// Fourth powers of residuals must still fit in a double.
static const double LARGEST_OUTCOME = 1e60;

// The share of the rows that a usual value has at least.
static const double USUAL_SHARE = 0.02;

static Usual find_usual(Comm comm, const double *values, int64_t count) {
    double ends[] = {-INFINITY, -INFINITY};
    for (int64_t i = 0; i < count; i++) {
        ends[0] = -values[i] > ends[0] ? -values[i] : ends[0];
        ends[1] = values[i] > ends[1] ? values[i] : ends[1];
    }
    comm_reduce_all(comm, ends, 2, MPI_DOUBLE, MPI_MAX);
    const double candidates[] = {0, -ends[0], ends[1]}, range = ends[0] + ends[1];
    int64_t rows[4] = {0};
    for (int64_t i = 0; i < count; i++) {
        for (int k = 0; k < 3; k++)
            rows[k] += values[i] == candidates[k];
        rows[3] += !isnan(values[i]);
    }
    comm_reduce_all(comm, rows, 4, MPI_INT64_T, MPI_SUM);
    int best = 0;
    for (int k = 1; k < 3; k++)
        best = rows[k] > rows[best] ? k : best;
    if (!(range > 0) || (double)rows[best] < fmax(USUAL_SHARE * (double)rows[3], 2))
        return (Usual){0};
    const double value = candidates[best], events = (double)(rows[3] - rows[best]);
    ExactSum sum = {0};
    for (int64_t i = 0; i < count; i++)
        if (!isnan(values[i]) && values[i] != value)
            exact_sum_add(&sum, square((values[i] - value) / range));
    double squares;
    finish_sums(comm, &sum, 1, &squares);
    return (Usual){value, range * sqrt(squares / events), events,
                   (value == -ends[0]) - (value == ends[1])};
}

static Status read_numbers(const Table *table, int column, int slot, Outcomes *outcomes) {
    const char *name = table->columns[column].name;
    SCOPED_ARENA(scratch);
    double *values, largest = -1;
    TRY(table_read_numbers(table, column, &scratch, &values));
    TRY(refuse_coded_labels(table, column, values, "outcome", false));
    bool has_other_value = false;
    for (int64_t i = 0; i < table->rows.count; i++) {
        outcomes->cells[i * outcomes->column_count + slot] = values[i];
        has_other_value |= !isnan(values[i]) && values[i] != 0 && values[i] != 1;
        largest = fmax(largest, fabs(values[i]));
    }
    largest = comm_max(table->comm, largest);
    if (largest > LARGEST_OUTCOME)
        return REFUSE("the outcome '%s' reaches %g, which is too large to compute with; list that "
                      "value in --na if it means missing, or rescale the column",
                      name, largest);
    if (largest < 0)
        return STATUS_OK;
    Outcome *outcome = &outcomes->of[outcomes->count++];
    *outcome = (Outcome){.name = name,
                         .column_name = name,
                         .column = slot,
                         .is_share = !comm_any(table->comm, has_other_value)};
    if (!outcome->is_share)
        outcome->usual = find_usual(table->comm, values, table->rows.count);
    return STATUS_OK;
}

static Status read_levels(const Job *job, const Table *table, int column, int slot, Arena *arena,
                          Outcomes *outcomes) {
    const char *name = table->columns[column].name, *word = table->columns[column].first_word;
    Categories levels;
    TRY(read_respelled_categories(job, table, column, arena, &levels));
    if (levels.count > MAX_OUTCOME_LEVELS)
        return REFUSE("the outcome '%s' is a category of %s levels (%s), and shares are estimated "
                      "for at most %d; if it should hold numbers, list its words in --na",
                      name, text_count(levels.count).text, word ? word : "by --categorical",
                      MAX_OUTCOME_LEVELS);
    for (int64_t i = 0; i < table->rows.count; i++)
        outcomes->cells[i * outcomes->column_count + slot] =
            levels.codes[i] < 0 ? NAN : (double)levels.codes[i];
    for (int code = 0; code < levels.count; code++)
        outcomes->of[outcomes->count++] =
            (Outcome){.name = arena_printf(arena, "%s=%s", name, levels.names[code]),
                      .column_name = name,
                      .level = levels.names[code],
                      .column = slot,
                      .code = code,
                      .is_share = true};
    return comm_agree(table->comm, arena_status(arena));
}

static Status read_column(const Job *job, const Table *table, int column, int slot,
                          Names categorical, Arena *arena, Outcomes *outcomes) {
    const Column *described = &table->columns[column];
    const bool is_listed_as_category = table_column_is_among(table, column, categorical);
    const int earlier = outcomes->count;
    if (described->problem && !is_listed_as_category)
        return REFUSE("%s", described->problem);
    if (described->type == COLUMN_TEXT ||
        (is_listed_as_category && described->type != COLUMN_BOOLEAN))
        TRY(read_levels(job, table, column, slot, arena, outcomes));
    else
        TRY(read_numbers(table, column, slot, outcomes));
    if (outcomes->count == earlier)
        return REFUSE("the outcome '%s' is missing in every row of %s", described->name,
                      table->path);
    return STATUS_OK;
}

// The rows that lack a stratum make one more.
static Status read_strata(const Job *job, const Table *table, const char *name,
                          Outcomes *outcomes) {
    int column;
    TRY(table_require(table, name, "--strata", &column));
    SCOPED_ARENA(scratch);
    Categories levels;
    TRY(read_respelled_categories(job, table, column, &scratch, &levels));
    int64_t missing = 0;
    for (int64_t i = 0; i < table->rows.count; i++) {
        missing += levels.codes[i] < 0;
        outcomes->cells[(i + 1) * outcomes->column_count - 1] =
            levels.codes[i] < 0 ? levels.count : levels.codes[i];
    }
    missing = comm_sum_i64(table->comm, missing);
    if (missing > 0)
        job_note(job,
                 "%s: the stratum '%s' is missing in %s row%s, taken as a stratum of their own",
                 table->path, table->columns[column].name, text_count(missing).text,
                 missing > 1 ? "s" : "");
    outcomes->stratum_count = levels.count + (missing > 0);
    return STATUS_OK;
}

Status outcomes_read(const Job *job, const Table *table, Names names, Names categorical,
                     const char *strata, Arena *arena, Outcomes *outcomes) {
    const int width = names.count + (strata != NULL);
    *outcomes =
        (Outcomes){.column_count = width,
                   .of = arena_alloc(arena, names.count, MAX_OUTCOME_LEVELS * sizeof(Outcome)),
                   .cells = arena_alloc(arena, table->rows.count, width * sizeof(double))};
    TRY(comm_agree(table->comm, arena_status(arena)));
    for (int slot = 0; slot < names.count; slot++) {
        int column;
        TRY(table_require(table, names.names[slot], "--outcome", &column));
        if (table_column_is_among(table, column, (Names){slot, names.names}))
            return REFUSE("--outcome names '%s' twice", table->columns[column].name);
        TRY(read_column(job, table, column, slot, categorical, arena, outcomes));
    }
    return strata ? read_strata(job, table, strata, outcomes) : STATUS_OK;
}
