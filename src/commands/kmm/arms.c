#include "commands/kmm/arms.h"

#include "comm/matrix.h"
#include "comm/memory.h"
#include "commands/kmm/control_level.h"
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
                      "must be in an arm, so remove those or fill them in",
                      table->path, name, text_count(missing).text, missing > 1 ? "s" : "",
                      table_name_row(table, first).text);
    return STATUS_OK;
}

static Status check_level_count(const Table *table, const char *name, Categories levels) {
    if (levels.count == 1)
        return REFUSE("%s: the treatment '%s' has one level, '%.60s', in every row; it needs two, "
                      "for the treated rows and the controls",
                      table->path, name, levels.names[0]);
    if (levels.count > MAX_ARMS)
        return REFUSE("%s: the treatment '%s' has %s levels ('%.40s', '%.40s', '%.40s', ...), and "
                      "at most %d can be arms; merge levels, or cut a dose into bands",
                      table->path, name, text_count(levels.count).text, levels.names[0],
                      levels.names[1], levels.names[2], MAX_ARMS);
    return STATUS_OK;
}

// A category of Parquet or pandas may list levels that no row has.
static void drop_unused_levels(const Table *table, Categories *levels) {
    int64_t rows[MAX_ARMS] = {0};
    int codes[MAX_ARMS], kept = 0;
    if (levels->count > MAX_ARMS)
        return;
    for (int64_t i = 0; i < table->rows.count; i++)
        rows[levels->codes[i]]++;
    comm_reduce_all(table->comm, rows, levels->count, MPI_INT64_T, MPI_SUM);
    for (int k = 0; k < levels->count; k++) {
        levels->names[codes[k] = kept] = levels->names[k];
        kept += rows[k] > 0;
    }
    levels->count = kept;
    for (int64_t i = 0; i < table->rows.count; i++)
        levels->codes[i] = codes[levels->codes[i]];
}

// The level that says no, of two that say no and yes; otherwise -1.
static int false_level(Categories levels) {
    const int truths[] = {truth_of(span_of(levels.names[0])), truth_of(span_of(levels.names[1]))};
    return levels.count == 2 && truths[0] + truths[1] == 1 ? truths[0] : -1;
}

// `level` is -1 if none is given.
static Status find_level(const char *name, Categories levels, const char *flag, const char *given,
                         int *level) {
    *level = -1;
    if (!given)
        return STATUS_OK;
    const Span wanted = level_name(given);
    const int no = false_level(levels);
    for (*level = 0; *level < levels.count; ++*level)
        if (span_equals(wanted, span_of(levels.names[*level])) ||
            (no >= 0 && truth_of(wanted) == (*level != no)))
            return STATUS_OK;
    char list[MAX_ARMS * 48] = "";
    for (int k = 0; k < levels.count; k++)
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s'%.40s'",
                 k == 0                  ? ""
                 : k == levels.count - 1 ? " and "
                                         : ", ",
                 levels.names[k]);
    return REFUSE("%s '%.60s' is no level of '%s', which has %s", flag, given, name, list);
}

static Status choose_roles(const Job *job, const char *name, Categories levels,
                           const KmmArguments *study, int *control, int *treated) {
    TRY(find_level(name, levels, "--control", study->control, control));
    TRY(find_level(name, levels, "--treated", study->treated, treated));
    if (*control >= 0)
        return *control != *treated
                   ? STATUS_OK
                   : REFUSE("--control and --treated both name '%.60s'; change one of them",
                            levels.names[*control]);
    if (levels.count == 2 && (*treated >= 0 || false_level(levels) >= 0)) {
        *control = *treated >= 0 ? !*treated : false_level(levels);
        return STATUS_OK;
    }
    bool is_told;
    *control = control_level(levels, *treated, &is_told);
    if (strcmp(levels.names[*control], "0") != 0)
        job_note(job,
                 "the controls are the rows whose '%s' is '%.60s', %s; --control names another",
                 name, levels.names[*control],
                 is_told         ? "to judge by the levels' names"
                 : *treated == 0 ? "its first level in sorted order after the treated one"
                                 : "its first level in sorted order");
    return STATUS_OK;
}

// `treated` is an arm, or -1.
static Status choose_target(Estimand given, int treated, Treatment *treatment) {
    const bool has_treated = treated >= 0 || !has_many_arms(treatment);
    const Estimand estimand = given != ESTIMAND_UNSET ? given
                              : has_treated           ? ESTIMAND_ATT
                                                      : ESTIMAND_ATE;
    if (treated >= 0 && has_many_arms(treatment) && estimand != ESTIMAND_ATT)
        return REFUSE(
            "among %d arms, --treated names the one that effects are averaged over, which "
            "--estimand %s contradicts; keep one",
            treatment->count, text_choice(ESTIMAND_NAMES, estimand).text);
    treatment->estimand = estimand;
    int targets = 0;
    for (int a = 0; a < treatment->count; a++)
        targets += treatment->of[a].is_target = estimand == ESTIMAND_ATE ? true
                                                : estimand == ESTIMAND_ATC
                                                    ? a == CONTROL
                                                    : a == treated || (treated < 0 && a != CONTROL);
    for (int a = 0; a < treatment->count; a++)
        treatment->of[a].is_weighted = targets > 1 || !treatment->of[a].is_target;
    return STATUS_OK;
}

static int arm_of_level(int level, int control) {
    return level == control ? CONTROL : level + (level >= 0 && level < control);
}

Status treatment_read(const Job *job, const Table *table, const KmmArguments *study, Arena *arena,
                      Treatment *treatment) {
    int column, control, treated;
    TRY(table_require(table, study->treatment, "--treatment", &column));
    const char *name = table->columns[column].name;
    if (table_column_is_among(table, column, study->outcomes))
        return REFUSE("'%s' is both the treatment and an outcome; take it out of --outcome", name);
    Categories levels;
    TRY(read_respelled_categories(job, table, column, arena, &levels));
    TRY(check_complete(table, name, levels.codes));
    drop_unused_levels(table, &levels);
    TRY(check_level_count(table, name, levels));
    TRY(choose_roles(job, name, levels, study, &control, &treated));
    *treatment = (Treatment){.column = name, .count = levels.count, .codes = levels.codes};
    int64_t rows[MAX_ARMS] = {0};
    for (int64_t i = 0; i < table->rows.count; i++)
        rows[levels.codes[i] = arm_of_level(levels.codes[i], control)]++;
    comm_reduce_all(table->comm, rows, levels.count, MPI_INT64_T, MPI_SUM);
    for (int k = 0; k < levels.count; k++) {
        const int a = arm_of_level(k, control);
        treatment->of[a] = (TreatmentArm){.level = levels.names[k], .rows = rows[a]};
        if (rows[a] == 1)
            return REFUSE("%s: only one row has '%.60s' as its treatment '%s'; each arm needs at "
                          "least 2, so remove that row or merge its level with another",
                          table->path, levels.names[k], name);
    }
    return choose_target(study->estimand, arm_of_level(treated, control), treatment);
}

Status treatment_take_arm(const Job *job, const Treatment *treatment, const RowSplit *split,
                          int key, const Outcomes *all, Arena *arena, Frame *frame,
                          TreatmentArm *arm) {
    TRY(split_part(split, key, job->comm, arena, &arm->part));
    *frame = treatment->table;
    arm->frame = frame;
    TRY(part_take_matrix(&arm->part, &treatment->table.cells, (PartRoom){.file = job->spool_file},
                         arena, &frame->cells, &arm->share));
    if (arm->share == 0)
        return REFUSE("the weight or count is 0 in every row whose treatment '%s' is '%.60s'; each "
                      "arm needs some weight",
                      treatment->column, arm->level);
    return part_take(&arm->part, all->column_count * sizeof(double), all->cells, arena,
                     &arm->cells);
}

Status treatment_split(const Job *job, const Outcomes *all, Inputs *inputs, Treatment *treatment) {
    treatment->table = inputs->frames[0];
    const RowMatrix *whole = &treatment->table.cells;
    inputs->has_arms = true;
    TRY(memory_check(job->comm, matrix_bytes(whole, job->spool_file != NULL),
                     "setting the arms apart"));
    SCOPED_ARENA(scratch);
    int *is_treated = ARENA_ARRAY(&scratch, int, whole->rows.count);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    for (int64_t i = 0; i < whole->rows.count; i++)
        is_treated[i] = treatment->codes[i] != CONTROL;
    RowSplit split;
    TRY(split_rows(job->comm, whole->rows, is_treated, 2, &scratch, &split));
    for (int a = CONTROL; a <= TREATED; a++) {
        const int side = side_of_arm(treatment, a);
        TreatmentArm pooled = treatment->of[a];
        TreatmentArm *arm = has_many_arms(treatment) ? &pooled : &treatment->of[a];
        TRY(treatment_take_arm(job, treatment, &split, a, arm == &pooled ? &(Outcomes){0} : all,
                               &inputs->arena, &inputs->frames[side], arm));
        treatment->sides[side] = arm->part;
        inputs->side_names[side] = a == TREATED ? "treated" : "control";
    }
    return job_spool_status(job);
}

Status treatment_pool_clusters(Comm comm, Inputs *inputs, Treatment *treatment) {
    RowMatrix *whole = &treatment->table.cells;
    whole->clusters = NULL;
    const RowMatrix *sides[] = {&inputs->frames[0].cells, &inputs->frames[1].cells};
    if (!sides[0]->clusters && !sides[1]->clusters &&
        sides[0]->only_cluster == sides[1]->only_cluster)
        return STATUS_OK;
    uint32_t *hashes = ARENA_ARRAY(&inputs->arena, uint32_t, whole->rows.count);
    TRY(comm_agree(comm, arena_status(&inputs->arena)));
    for (int64_t i = 0; i < whole->rows.count; i++) {
        const int side = side_of_arm(treatment, treatment->codes[i] == CONTROL ? CONTROL : TREATED);
        hashes[i] = sides[side]->only_cluster
                        ? (uint32_t)(sides[side]->only_cluster - 1)
                        : lone_row_hash(0, whole->rows.total + whole->rows.first + i);
    }
    for (int side = 0; side < 2; side++)
        if (inputs->frames[side].cells.clusters)
            TRY(part_put(&treatment->sides[side], sizeof *hashes,
                         inputs->frames[side].cells.clusters, hashes));
    whole->clusters = hashes;
    return STATUS_OK;
}

double treatment_target_share(const Treatment *treatment, int arm) {
    double all = 0;
    for (const TreatmentArm *a = treatment->of; a < treatment->of + treatment->count; a++)
        all += a->is_target ? a->share : 0;
    return treatment->of[arm].is_target
               ? treatment->of[arm].share / (treatment->estimand == ESTIMAND_ATE ? 1 : all)
               : 0;
}

void treatment_aim_at_target(const Treatment *treatment, int arm, double *weights) {
    const RowMatrix *rows = &treatment->of[arm].frame->cells;
    const double share = treatment_target_share(treatment, arm);
    for (int64_t i = 0; i < rows->rows.count && share > 0; i++)
        weights[i] = share * row_weight(rows, i) + (1 - share) * weights[i];
}

Status treatment_merge_weights(Comm comm, Treatment *treatment, double *weights) {
    for (int64_t i = 0; i < treatment->table.cells.rows.count; i++)
        weights[i] = 1;
    for (TreatmentArm *arm = treatment->of; arm < treatment->of + treatment->count; arm++) {
        const RowMatrix *rows = &arm->frame->cells;
        const double *final = arm->weights ? arm->weights : rows->weights;
        arm->effective_rows = effective_under(comm, rows, final) / design_effect_of(rows);
        if (final)
            TRY(part_put(&arm->part, sizeof *final, final, weights));
    }
    return STATUS_OK;
}

int treatment_solves(const Treatment *treatment, const int64_t *rows, int64_t sizes[][2]) {
    int64_t target = 0;
    int count = 0;
    for (int a = 0; a < treatment->count; a++)
        target += treatment->of[a].is_target ? rows[a] : 0;
    for (int a = 0; a < treatment->count; a++) {
        if (!treatment->of[a].is_weighted)
            continue;
        sizes[count][0] = rows[a];
        sizes[count++][1] = target - (treatment->of[a].is_target ? rows[a] : 0);
    }
    return count;
}
