// Brings each group's rows to a team of ranks, which studies them as if they were the tables.
#include "commands/kmm/kmm.h"

#include "base/clock.h"
#include "comm/matrix.h"
#include "job/teams.h"

typedef struct {
    const KmmResult *whole;
    const int *chosen; // the group of each part
    int table_count;
    Frame tables[2]; // under the groups' encoder
    RowSplit splits[2];
    int left_out, width; // the column among the cells, or -1; and how many there are with it
} Source;

static void leave_out_column(const void *context, const void *in, int64_t count, void *out) {
    const Source *source = context;
    const float *cell = in;
    float *kept = out;
    for (int64_t i = 0; i < count; i++)
        for (int c = 0; c < source->width; c++, cell++)
            if (c != source->left_out)
                *kept++ = *cell;
}

// Each group would otherwise pay for the levels of all the others.
static Status prepare(const Job *job, KmmResult *result, const int *chosen, Arena *arena,
                      Source *source) {
    Groups *groups = &result->groups;
    Inputs *inputs = &result->inputs;
    const Encoder *encoder = &inputs->encoder;
    *source = (Source){result, chosen, result->treatment.column ? 1 : 2, .left_out = -1,
                       .width = encoder->source_count};
    for (int s = 0; s < encoder->source_count && encoder->source_count > 1; s++)
        source->left_out =
            strcmp(encoder->sources[s].name, groups->key.column) == 0 ? s : source->left_out;
    TRY(comm_agree(job->comm, encoder_without_source(encoder, source->left_out, &groups->encoder)));
    groups->weights = ARENA_ARRAY(&inputs->arena, double, inputs->train.rows.count);
    TRY(comm_agree(job->comm, arena_status(&inputs->arena)));
    if (result->treatment.column)
        TRY(treatment_pool_clusters(job->comm, inputs, &result->treatment));
    for (int side = 0; side < source->table_count; side++) {
        const Frame *frame =
            result->treatment.column ? &result->treatment.table : &inputs->frames[side];
        source->tables[side] =
            (Frame){.encoder = &groups->encoder,
                    .has_missing = frame->has_missing,
                    .cells = matrix_view(&frame->cells, groups->encoder.source_count,
                                         leave_out_column, source, arena)};
        TRY(split_rows(job->comm, frame->cells.rows, groups->key.keys[side], groups->count, arena,
                       &source->splits[side]));
    }
    return STATUS_OK;
}

// `rows` becomes its part of the training table.
static Status take_group(const Source *source, const Job *team, int g, KmmResult *group,
                         Part *rows) {
    const KmmResult *whole = source->whole;
    Arena *arena = &group->inputs.arena;
    for (int side = source->table_count - 1; side >= 0; side--) {
        Frame *frame = &group->inputs.frames[side];
        double share;
        *frame = source->tables[side];
        TRY(split_part(&source->splits[side], g, team->comm, arena, rows));
        TRY(part_take_matrix(rows, &source->tables[side].cells,
                             (PartRoom){.file = team->spool_file}, arena, &frame->cells, &share));
        TRY(keys_take(rows, &whole->keys, side, arena, &group->keys));
    }
    group->arguments = whole->arguments;
    group->outcomes = whole->outcomes;
    group->treatment = whole->treatment;
    for (int a = 0; a < whole->treatment.count && g >= 0; a++)
        group->treatment.of[a].rows = whole->groups.of[g].rows[a];
    TRY(part_take(rows, sizeof(int), whole->treatment.codes, arena, &group->treatment.codes));
    return part_take(rows, whole->outcomes.column_count * sizeof(double), whole->outcomes.cells,
                     arena, &group->outcomes.cells);
}

static Status settle_clusters(const Job *team, KmmResult *group) {
    for (int side = 0; side < 2; side++) {
        Frame *frame = &group->inputs.frames[side];
        const bool had_clusters = frame->cells.clusters;
        TRY(clusters_measure(team->comm, group->arguments.kmm.seed, frame));
        if (had_clusters && !frame->cells.clusters)
            job_note(
                team,
                "its %s rows are all of one cluster, so each counts as a draw, and the results "
                "hold for that cluster alone",
                inputs_side_name(&group->inputs, side));
    }
    return STATUS_OK;
}

static Status keep_estimates(const Estimates *estimates, int room, GroupResult *kept) {
    if (estimates->count + estimates->mean_count > room)
        return FAIL("it has more estimates than there is room for");
    kept->estimates = *estimates;
    for (int k = 0; k < estimates->count + estimates->mean_count; k++)
        kept->room[k] =
            k < estimates->count ? estimates->of[k] : estimates->means[k - estimates->count];
    return STATUS_OK;
}

static Status study_group(Job *team, int room, KmmResult *group, GroupResult *kept) {
    SCOPED(warning_scope_end) WarningScope scope = {0};
    TRY(comm_agree(team->comm, warning_scope_begin(team, &scope)));
    if (group->treatment.column)
        TRY(treatment_split(team, &group->outcomes, &group->inputs, &group->treatment));
    TRY(settle_clusters(team, group));
    TRY(kmm_plan_weighing(team, group));
    Verdict verdict;
    TRY(kmm_study(team, group, &verdict));
    if (group->target_left_out >= NOTABLE_LEFT_OUT)
        job_note(team, "its weights discount %s of their target, which few of its rows resemble",
                 text_percent(group->target_left_out).text);
    brief_fill(group->judged.encoder, &group->diagnosis, &verdict, team->listener.warnings,
               &kept->brief);
    for (int a = 0; a < group->treatment.count; a++)
        kept->effective_rows[a] = group->treatment.of[a].effective_rows;
    return keep_estimates(&group->estimates, room, kept);
}

// What is wrong with one group alone, such as fewer test rows than --shards, stops nothing else.
static Status settle_failure(const Job *team, Status status, const char *name, GroupResult *kept) {
    if (status == STATUS_FAILED)
        return FAIL("in the group '%.60s': %s", name, error_message());
    if (status != STATUS_BAD_INPUT || team->checkpoint.is_resuming)
        return status;
    kept->is_refused = true;
    snprintf(kept->brief.text, sizeof kept->brief.text, "%.400s", error_message());
    return STATUS_OK;
}

static Status take_turn(const void *context, Comm all, Job *team, int part, void *record) {
    const Source *source = context;
    const Groups *groups = &source->whole->groups;
    const int g = part < 0 ? -1 : source->chosen[part];
    GroupResult *kept = record;
    SCOPED(kmm_result_release) KmmResult group = {0};
    Part rows;
    const double start = clock_seconds();
    TRY(take_group(source, team, g, &group, &rows));
    Status status = STATUS_OK;
    if (g >= 0)
        status = settle_failure(team, study_group(team, groups->estimate_room, &group, kept),
                                groups->of[g].name, kept);
    kept->ranks = team->comm.size, kept->seconds = clock_seconds() - start;
    TRY(comm_agree(all, status));
    rows.rows.count = kept->is_refused ? 0 : rows.rows.count;
    return part_put(&rows, sizeof(double), group.weights, groups->weights);
}

static void bind_result(const KmmResult *whole, GroupResult *kept, Group *group) {
    if (kept->is_refused) {
        group->why_unweighed = kept->brief.text;
        return;
    }
    const char *arm_names[MAX_ARMS];
    for (int a = 0; a < whole->treatment.count; a++)
        arm_names[a] = whole->treatment.of[a].level;
    Estimates *estimates = &kept->estimates;
    estimates->of = kept->room;
    estimates->means = kept->room + estimates->count;
    for (int k = 0; k < estimates->count + estimates->mean_count; k++)
        estimate_rebind(&kept->room[k], &whole->outcomes,
                        whole->treatment.column ? arm_names : NULL);
    group->result = kept;
}

Status groups_study(Job *job, KmmResult *result) {
    Groups *groups = &result->groups;
    Arena *arena = &result->inputs.arena;
    const RowRange rows = result->inputs.train.rows;
    const int64_t bytes = group_result_bytes(groups);
    job_phase(job, "groups");
    char *results = arena_alloc(arena, groups->weighed_count, bytes);
    TRY(comm_agree(job->comm, arena_status(arena)));
    SCOPED_ARENA(scratch);
    Source source;
    TRY(prepare(job, result, groups->weighed, &scratch, &source));
    TRY(job_keep_rows(job, "groups/weights", VALUE_DOUBLE, rows.total, 1, groups->weights));
    const TeamParts parts = {groups->weighed_count, groups->weighed_rows, &source};
    TRY(teams_run(job, parts, take_turn, bytes, results, arena));
    for (int part = 0; part < groups->weighed_count; part++)
        bind_result(result, (GroupResult *)(results + part * bytes),
                    &groups->of[groups->weighed[part]]);
    return STATUS_OK;
}

Status groups_try(const Job *job, KmmResult *result, GroupTrial *trials, int count) {
    const Groups *groups = &result->groups;
    const int64_t bytes = group_result_bytes(groups);
    int chosen[MAX_GROUP_TRIALS];
    int64_t rows[MAX_GROUP_TRIALS];
    for (int i = 0; i < count; i++) {
        chosen[i] = trials[i].group;
        rows[i] = groups->of[chosen[i]].n_train + groups->of[chosen[i]].n_test;
    }
    SCOPED_ARENA(scratch);
    char *results = arena_alloc(&scratch, count, bytes);
    Job unsaved = {.comm = job->comm, .spool_file = job->spool_file};
    Source source;
    TRY(prepare(job, result, chosen, &scratch, &source));
    TRY(teams_run(&unsaved, (TeamParts){count, rows, &source}, take_turn, bytes, results,
                  &scratch));
    for (int i = 0; i < count; i++) {
        const GroupResult *found = (GroupResult *)(results + i * bytes);
        trials[i].ranks = (int)found->ranks, trials[i].seconds = found->seconds;
    }
    return STATUS_OK;
}
