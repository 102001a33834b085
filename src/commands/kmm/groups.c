#include "commands/kmm/groups.h"

#include "comm/matrix.h"
#include "comm/memory.h"
#include "comm/rows.h"
#include "encode/respell.h"
#include "stats/moments.h"
#include "table/cells/spelling.h"

static Status check_complete(const Table *table, const char *name, const int *codes) {
    int64_t missing = 0, first = INT64_MAX;
    for (int64_t i = 0; i < table->rows.count; i++)
        if (codes[i] < 0 && missing++ == 0)
            first = table->rows.first + i;
    missing = comm_sum_i64(table->comm, missing);
    comm_reduce_all(table->comm, &first, 1, MPI_INT64_T, MPI_MIN);
    if (missing > 0)
        return REFUSE("%s: the treatment '%s' is missing in %s row%s, first in row %s; every row "
                      "must be in a group, so remove those or fill them in",
                      table->path, name, text_count(missing).text, missing > 1 ? "s" : "",
                      table_name_row(table, first).text);
    return STATUS_OK;
}

static Status refuse_one_level(const Table *table, const char *name, const char *level) {
    return REFUSE("%s: the treatment '%s' has one level, '%.60s', in every row; it needs two, for "
                  "the treated rows and the controls",
                  table->path, name, level);
}

static Status check_two_levels(const Table *table, const char *name, Categories levels) {
    if (levels.count == 1)
        return refuse_one_level(table, name, levels.names[0]);
    if (levels.count > 2)
        return REFUSE("%s: the treatment '%s' has %s levels ('%.40s', '%.40s', '%.40s'%s), and it "
                      "needs two; keep the rows of two levels, or merge levels",
                      table->path, name, text_count(levels.count).text, levels.names[0],
                      levels.names[1], levels.names[2], levels.count > 3 ? ", ..." : "");
    return STATUS_OK;
}

static Status find_treated(const char *name, Categories levels, const char *given, int *treated) {
    const int truths[] = {truth_of(span_of(levels.names[0])), truth_of(span_of(levels.names[1]))};
    const bool is_binary = truths[0] + truths[1] == 1;
    *treated = truths[1] == 1;
    if (!given && is_binary)
        return STATUS_OK;
    if (!given)
        return REFUSE("the treatment '%s' has the levels '%.60s' and '%.60s'; name the treated one "
                      "in --treated",
                      name, levels.names[0], levels.names[1]);
    const Span wanted = level_name(given);
    for (*treated = 1; *treated >= 0; --*treated)
        if (span_equals(wanted, span_of(levels.names[*treated])) ||
            (is_binary && truth_of(wanted) == truths[*treated]))
            return STATUS_OK;
    return REFUSE("--treated '%.60s' is no level of '%s', which has '%.60s' and '%.60s'", given,
                  name, levels.names[0], levels.names[1]);
}

Status groups_read(const Job *job, const Table *table, const KmmArguments *study, Arena *arena,
                   Groups *groups) {
    int column, treated;
    TRY(table_require(table, study->treatment, "--treatment", &column));
    const char *name = table->columns[column].name;
    if (table_column_is_among(table, column, study->outcomes))
        return REFUSE("'%s' is both the treatment and an outcome; take it out of --outcome", name);
    Categories levels;
    TRY(read_respelled_categories(job, table, column, arena, &levels));
    TRY(check_complete(table, name, levels.codes));
    TRY(check_two_levels(table, name, levels));
    TRY(find_treated(name, levels, study->treated, &treated));
    *groups =
        (Groups){.column = name,
                 .estimand = study->estimand == ESTIMAND_UNSET ? ESTIMAND_ATT : study->estimand,
                 .is_treated = ARENA_ARRAY(arena, bool, table->rows.count)};
    TRY(comm_agree(table->comm, arena_status(arena)));
    for (int64_t i = 0; i < table->rows.count; i++) {
        groups->is_treated[i] = levels.codes[i] == treated;
        groups->of[groups->is_treated[i]].in_table.count++;
    }
    for (int g = CONTROL; g <= TREATED; g++) {
        Group *group = &groups->of[g];
        group->level = levels.names[g == TREATED ? treated : !treated];
        group->in_table.total = comm_sum_i64(table->comm, group->in_table.count);
        group->in_table.first = comm_sum_below(table->comm, group->in_table.count);
        if (group->in_table.total == 0)
            return refuse_one_level(table, name, levels.names[g == TREATED ? !treated : treated]);
        if (group->in_table.total == 1)
            return REFUSE("%s: only one row has '%.60s' as its treatment '%s'; each group needs at "
                          "least 2",
                          table->path, group->level, name);
    }
    return STATUS_OK;
}

// Fills this rank's block of one group's rows of an array.
static Status take_rows(const Job *job, const Groups *groups, int g, RowSource from, RowTarget to) {
    if (from.row_bytes == 0)
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    RowSource packed = {.rows = groups->of[g].in_table, .row_bytes = from.row_bytes};
    packed.spool = spool_create(job->spool_file, &scratch,
                                (SpoolShape){.rows = packed.rows.count,
                                             .row_bytes = (int64_t)from.row_bytes,
                                             .max_count = MATRIX_MAX_ROWS});
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    for (int64_t i = 0, next = 0; i < from.rows.count; i++)
        if (groups->is_treated[i] == g)
            memcpy(spool_edit(packed.spool, next++, 1), source_row(from, i), from.row_bytes);
    return rows_move(job->comm, packed, to);
}

static Status weigh_group(Comm comm, const RowMatrix *whole, const char *column, double *weights,
                          Group *group) {
    RowMatrix *rows = group->rows;
    ExactSum total = {0};
    for (int64_t i = 0; i < rows->rows.count; i++)
        exact_sum_add(&total, weights ? weights[i] : 1);
    comm_sum_exact(comm, &total, 1);
    group->share = exact_sum_value(&total) / (double)whole->rows.total;
    if (group->share == 0)
        return REFUSE("--train-weights is 0 in every row whose treatment '%s' is '%.60s'; each "
                      "group needs some weight",
                      column, group->level);
    if (weights)
        weights_normalise(comm, rows->rows, weights);
    rows->weights = weights;
    rows->counted_rows = llrint(group->share * (double)whole->counted_rows);
    return STATUS_OK;
}

static Status take_group(const Job *job, const RowMatrix *whole, RowSource cells, Arena *arena,
                         Groups *groups, int g) {
    Group *group = &groups->of[g];
    RowMatrix *rows = group->rows;
    const RowRange own = range_of_rank(job->comm, group->in_table.total);
    *rows = (RowMatrix){.rows = own, .width = whole->width};
    matrix_allocate(job->spool_file, arena, rows);
    double *weights = whole->weights ? ARENA_ARRAY(arena, double, own.count) : NULL;
    double *own_cells = cells.data ? arena_alloc(arena, own.count, cells.row_bytes) : NULL;
    uint32_t *clusters = whole->clusters ? ARENA_ARRAY(arena, uint32_t, own.count) : NULL;
    TRY(comm_agree(job->comm, arena_status(arena)));
    group->cells = own_cells;
    rows->clusters = clusters;
    if (clusters)
        TRY(take_rows(job, groups, g, row_clusters_of(whole),
                      (RowTarget){.rows = own, .data = clusters}));
    TRY(take_rows(job, groups, g, row_source_of(whole),
                  (RowTarget){.rows = own, .data = rows->values, .spool = rows->value_spool}));
    TRY(take_rows(job, groups, g, cells, (RowTarget){.rows = own, .data = own_cells}));
    if (weights)
        TRY(take_rows(job, groups, g, row_weights_of(whole),
                      (RowTarget){.rows = own, .data = weights}));
    return weigh_group(job->comm, whole, groups->column, weights, group);
}

Status groups_split(const Job *job, const Outcomes *all, Inputs *inputs, Groups *groups) {
    const RowMatrix whole = inputs->frames[0].cells;
    inputs->has_groups = true;
    inputs->frames[1] = inputs->frames[0];
    TRY(memory_check(job->comm, 2 * matrix_bytes(&whole, job->spool_file != NULL),
                     "setting the two groups apart"));
    const RowSource outcomes = {
        .rows = whole.rows, .row_bytes = all->column_count * sizeof(double), .data = all->cells};
    for (int g = CONTROL; g <= TREATED; g++) {
        const int side = g != groups_first_weighted(groups);
        groups->of[g].rows = &inputs->frames[side].cells;
        inputs->group_names[side] = g == TREATED ? "treated" : "control";
        TRY(take_group(job, &whole, outcomes, &inputs->arena, groups, g));
    }
    return job_spool_status(job);
}

void groups_aim_at_all_rows(Groups *groups) {
    for (Group *group = groups->of; group <= groups->of + TREATED; group++)
        for (int64_t i = 0; i < group->rows->rows.count; i++)
            group->weights[i] =
                group->share * row_weight(group->rows, i) + (1 - group->share) * group->weights[i];
}

Status groups_merge_weights(Comm comm, Groups *groups, double *weights) {
    const int64_t own_rows =
        groups->of[CONTROL].in_table.count + groups->of[TREATED].in_table.count;
    for (int g = CONTROL; g <= TREATED; g++) {
        Group *group = &groups->of[g];
        RowMatrix weighted = *group->rows;
        weighted.weights = group->weights ? group->weights : weighted.weights;
        group->effective_rows =
            effective_under(comm, group->rows, weighted.weights) / design_effect_of(&weighted);
        SCOPED_ARENA(scratch);
        double *packed = ARENA_ARRAY(&scratch, double, group->in_table.count);
        TRY(comm_agree(comm, arena_status(&scratch)));
        if (weighted.weights)
            TRY(rows_redistribute(comm, sizeof(double), weighted.rows, weighted.weights,
                                  group->in_table, packed));
        for (int64_t i = 0; i < own_rows; i++)
            if (groups->is_treated[i] == g)
                weights[i] = weighted.weights ? *packed++ : 1;
    }
    return STATUS_OK;
}
