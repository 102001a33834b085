// Each training row takes the missing cells of a donor: a random test row, of its own group if the
// test table has that group.
#include "train/mask/masker.h"

#include "comm/rows.h"

typedef struct {
    int group_count;
    int64_t *group_starts; // [group_count + 1] places in by_group
    int64_t *by_group;     // this rank's share of the test rows' numbers, sorted by group
    int64_t *places, *donors;
    float *donor_rows;
} Donors;

// The level of a one-hot column or the 0 or 1 of a two-valued one, after a group for missing cells.
static int group_of(const Masker *masker, const float *row) {
    const InputLayout *layout = &masker->data->layout;
    const int column = masker->plan->group_column;
    if (column == NO_GROUPS || layout_is_missing(layout, row, column))
        return 0;
    const InputColumn *place = &layout->columns[column];
    int level = 0;
    while (level < place->feature_count && row[place->first_feature + level] == 0)
        level++;
    return 1 + level;
}

// A counting sort across the ranks.
static Status sort_by_group(const Masker *masker, Donors *donors) {
    const RowMatrix *test = &masker->data->test.matrix;
    SCOPED_ARENA(scratch);
    int64_t *next = ARENA_ARRAY(&scratch, int64_t, donors->group_count);
    int64_t *places = ARENA_ARRAY(&scratch, int64_t, test->rows.count);
    int64_t *numbers = ARENA_ARRAY(&scratch, int64_t, test->rows.count);
    TRY(comm_agree(masker->comm, arena_status(&scratch)));
    for (int64_t i = 0; i < test->rows.count; i++)
        next[group_of(masker, test->values + i * test->width)]++;
    for (int group = 0; group < donors->group_count; group++) {
        const int64_t start = donors->group_starts[group];
        donors->group_starts[group + 1] = start + comm_sum_i64(masker->comm, next[group]);
        next[group] = start + comm_sum_below(masker->comm, next[group]);
    }
    for (int64_t i = 0; i < test->rows.count; i++) {
        places[i] = next[group_of(masker, test->values + i * test->width)]++;
        numbers[i] = test->rows.first + i;
    }
    return rows_scatter_add(masker->comm, test->rows.total, 1, places, numbers,
                            (int)test->rows.count, donors->by_group);
}

static Status prepare(Masker *masker, Arena *arena) {
    const TrainingData *data = masker->data;
    const int column = masker->plan->group_column;
    const int groups = column == NO_GROUPS ? 1 : data->layout.columns[column].feature_count + 2;
    const Donors made = {.group_count = groups,
                         .group_starts = ARENA_ARRAY(arena, int64_t, groups + 1),
                         .by_group = ARENA_ARRAY(arena, int64_t, data->test.matrix.rows.count),
                         .places = ARENA_ARRAY(arena, int64_t, masker->max_rows),
                         .donors = ARENA_ARRAY(arena, int64_t, masker->max_rows),
                         .donor_rows =
                             ARENA_ARRAY(arena, float, masker->max_rows * data->layout.width)};
    Donors *donors = masker->state = ARENA_ARRAY(arena, Donors, 1);
    TRY(comm_agree(masker->comm, arena_status(arena)));
    *donors = made;
    return sort_by_group(masker, donors);
}

static Status draw(Masker *masker, RandomKey key, const Batch *batch) {
    const MaskerPlan *plan = masker->plan;
    const InputLayout *layout = &masker->data->layout;
    const RowMatrix *test = &masker->data->test.matrix;
    const Donors *donors = masker->state;
    const int count = (int)batch->rows.count;
    for (int64_t i = 0; i < count; i++) {
        Random random = random_stream(key, batch->rows.first + i);
        const int64_t *start =
            donors->group_starts + group_of(masker, batch->values + i * layout->width);
        donors->places[i] = start[1] > start[0]
                                ? start[0] + random_below(&random, start[1] - start[0])
                                : random_below(&random, test->rows.total);
    }
    TRY(rows_fetch(masker->comm, (RowSource){test->rows, sizeof(int64_t), donors->by_group},
                   donors->places, count, donors->donors));
    TRY(rows_fetch(masker->comm, row_source_of(test), donors->donors, count, donors->donor_rows));
    for (int64_t i = 0; i < count; i++)
        for (int h = 0; h < plan->column_count; h++)
            masker->hidden[i * plan->column_count + h] =
                layout_is_missing(layout, donors->donor_rows + i * layout->width, plan->columns[h]);
    return STATUS_OK;
}

const MaskerType sampled_masker = {prepare, draw};
