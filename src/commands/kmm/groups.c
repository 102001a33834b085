// Which groups there are, and what they will take.
#include "commands/kmm/kmm.h"

#include "comm/matrix.h"
#include "commands/shared/streaming.h"
#include "job/teams.h"
#include "judge/part_verdicts.h"

// In each table or arm. Fewer units show no shift, and give an interval that says nothing.
enum { FEWEST_UNITS = 10, MAX_GROUPS = 100000 };

// Of one table or arm in one group. The last two are of the rows that have some weight.
typedef struct {
    int64_t rows, live_rows, units;
} Headcount;

static int sets_in_group(const KmmResult *result) {
    return result->treatment.column ? result->treatment.count : 2;
}

static const Table *table_of(const Inputs *inputs, int side) {
    return side == 0 ? &inputs->train : inputs->test.path ? &inputs->test : NULL;
}

static void count_heads(const Job *job, const KmmResult *result, int side, Headcount *counts) {
    const Table *table = table_of(&result->inputs, side);
    const RowWeights *own = &result->inputs.weights[side];
    const RowMatrix rows = {
        .rows = table->rows, .weights = own->values, .counted_rows = own->counted_rows};
    const int *keys = result->groups.key.keys[side], *arms = result->treatment.codes;
    int64_t missing = 0;
    for (int64_t i = 0; i < rows.rows.count; i++) {
        missing += keys[i] < 0;
        if (keys[i] < 0)
            continue;
        Headcount *count = &counts[keys[i] * sets_in_group(result) + (arms ? arms[i] : side)];
        count->rows++;
        if (row_weight(&rows, i) > 0)
            count->live_rows++, count->units += llrint(row_units(&rows, i));
    }
    missing = comm_sum_i64(job->comm, missing);
    if (missing > 0)
        job_note(job, "%s: '%s' is missing in %s row%s in no group", table->path,
                 result->groups.key.column, text_count(missing).text,
                 missing > 1 ? "s, which are" : ", which is");
}

// NULL if the group is large enough.
static const char *find_lack(const Treatment *treatment, int sets, const Headcount *counts,
                             Arena *arena) {
    int least = 0;
    for (int set = 1; set < sets; set++)
        least = counts[set].units < counts[least].units ? set : least;
    for (int set = 0; set < sets && counts[least].units >= FEWEST_UNITS; set++)
        least = counts[set].rows < 2 ? set : least;
    const Headcount count = counts[least];
    if (count.units >= FEWEST_UNITS && count.rows >= 2)
        return NULL;
    char where[96];
    if (treatment->column)
        snprintf(where, sizeof where, "the arm '%.60s'", treatment->of[least].level);
    else
        snprintf(where, sizeof where, "the %s table", least == 0 ? "training" : "test");
    if (count.rows == 0)
        return arena_printf(arena, "%s has no rows of it", where);
    if (count.units >= FEWEST_UNITS)
        return arena_printf(arena, "it is one row of %s, and weights need two", where);
    return arena_printf(arena, "it is too small, with %d %s%s%s in %s where %d are needed",
                        (int)count.units, count.units > count.live_rows ? "unit" : "row",
                        count.units == 1 ? "" : "s",
                        count.live_rows < count.rows ? " of some weight" : "", where, FEWEST_UNITS);
}

static void describe_group(const Treatment *treatment, int sets, const Headcount *counts,
                           int64_t *rows, Group *group) {
    group->rows = rows;
    for (int set = 0; set < sets; set++) {
        const int side = treatment->column ? side_of_arm(treatment, set) : set;
        *(side == 0 ? &group->n_train : &group->n_test) += rows[set] = counts[set].rows;
        group->is_wanted |=
            counts[set].units > 0 && (treatment->column ? treatment->of[set].is_target : set == 1);
    }
}

static Status check_column(const KmmResult *result) {
    const KmmArguments *arguments = &result->arguments;
    const Table *table = &result->inputs.train;
    const KeyColumn *key = &result->groups.key;
    const int column = table_find(table, key->column);
    if (arguments->treatment && table_find(table, arguments->treatment) == column)
        return REFUSE("'%s' is the treatment, so each of its groups would have one arm; leave out "
                      "--by, since every arm gets its mean anyway",
                      key->column);
    if (table_column_is_among(table, column, arguments->outcomes))
        return REFUSE("'%s' is in both --by and --outcome; take it out of one", key->column);
    if (key->levels.count == 0)
        return REFUSE("--by '%s' is missing in every row, so there are no groups", key->column);
    if (key->levels.count > MAX_GROUPS)
        return REFUSE("--by '%s' has %s values, and at most %s can be groups; cut it into bands",
                      key->column, text_count(key->levels.count).text, text_count(MAX_GROUPS).text);
    return STATUS_OK;
}

Status groups_read(const Job *job, KmmResult *result) {
    const KmmArguments *arguments = &result->arguments;
    Groups *groups = &result->groups;
    Arena *arena = &result->inputs.arena;
    const Table *const tables[] = {table_of(&result->inputs, 0), table_of(&result->inputs, 1)};
    TRY(key_column_read(job, tables, arguments->inputs.by, "--by", arena, &groups->key));
    TRY(check_column(result));
    const int count = groups->count = groups->key.levels.count, sets = sets_in_group(result);
    SCOPED_ARENA(scratch);
    Headcount *counts = ARENA_ARRAY(&scratch, Headcount, ((int64_t)count * sets));
    int64_t *rows = ARENA_ARRAY(arena, int64_t, ((int64_t)count * sets));
    groups->of = ARENA_ARRAY(arena, Group, count);
    groups->weighed = ARENA_ARRAY(arena, int, count);
    groups->weighed_rows = ARENA_ARRAY(arena, int64_t, count);
    TRY(comm_agree(job->comm, arenas_status(&scratch, arena)));
    for (int side = 0; side < 2 && tables[side]; side++)
        count_heads(job, result, side, counts);
    comm_reduce_all(job->comm, counts, 3 * (int64_t)count * sets, MPI_INT64_T, MPI_SUM);
    for (int g = 0; g < count; g++, counts += sets, rows += sets) {
        Group *group = &groups->of[g];
        group->name = groups->key.levels.names[g];
        describe_group(&result->treatment, sets, counts, rows, group);
        group->why_unweighed = find_lack(&result->treatment, sets, counts, arena);
        if (group->why_unweighed)
            continue;
        groups->weighed_rows[groups->weighed_count] = group->n_train + group->n_test;
        groups->weighed[groups->weighed_count++] = g;
    }
    groups->estimate_room = result->outcomes.count * (1 + arguments->estimate.quantiles.count) *
                            (arguments->treatment ? 2 * sets - 1 : 1);
    return comm_agree(job->comm, arena_status(arena));
}

// A group has a share of all that the tables need for their rows, beside them.
void groups_add_workload(const KmmResult *result, int ranks, Workload *workload) {
    const Groups *groups = &result->groups;
    const Inputs *inputs = &result->inputs;
    const double n = (double)divide_up(inputs->train.rows.total, ranks),
                 rows = n + (double)divide_up(inputs->test.rows.total, ranks),
                 of_group = teams_most_rows(
                     (TeamParts){groups->weighed_count, groups->weighed_rows, NULL}, ranks);
    const double cell_bytes = 4.0 * inputs->encoder.source_count;
    workload->spooled_bytes += of_group * (workload->spooled_bytes / rows + cell_bytes);
    workload->row_bytes +=
        of_group * (workload->row_bytes / rows + 32 + 8.0 * result->outcomes.column_count) +
        SPLIT_ROW_BYTES * rows + 24 * n;
    workload->work_bytes += 4 * matrix_bytes(&workload->shapes[0], true) +
                            (double)(groups->weighed_count * group_result_bytes(groups));
}

void groups_fingerprint(Comm comm, const KmmResult *result, json_t *fingerprints) {
    const Outcomes *outcomes = &result->outcomes;
    uint64_t hash = 0;
    for (int side = 0; side < 2 && result->groups.key.keys[side]; side++)
        hash = mix_bits(
            hash +
            rows_fingerprint(comm, (RowSource){table_of(&result->inputs, side)->rows, sizeof(int),
                                               result->groups.key.keys[side], NULL}));
    json_object_set_new(fingerprints, "groups", json_hex(hash));
    const RowSource cells = {result->inputs.train.rows, outcomes->column_count * sizeof(double),
                             outcomes->cells, NULL};
    if (outcomes->count > 0)
        json_object_set_new(fingerprints, "outcomes", json_hex(rows_fingerprint(comm, cells)));
}

void groups_judge(const Groups *groups, Verdict *verdict) {
    PartTally tally = {0};
    for (const Group *group = groups->of; group < groups->of + groups->count; group++) {
        if (group->result)
            tally_weighed(&tally, group->name, (double)(group->n_train + group->n_test),
                          &group->result->brief);
        else
            tally_unweighed(&tally, group->name, group->why_unweighed, group->is_wanted);
    }
    check_by_groups(groups->key.column, &tally, verdict);
}
