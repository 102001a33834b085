// Each training row takes the missing cells of a donor: a random test row, of its own group if the
// test table has that group.
#include "train/mask/masker.h"

#include "comm/rows.h"
#include "comm/sort.h"

enum { BITS_A_WORD = 63 };

// A donor's pattern has a bit for each column that may be hidden.
typedef struct {
    int group_count, words;
    int64_t *group_starts; // [group_count + 1] places in by_group
    int64_t *by_group;     // [][words] this rank's share of the patterns, sorted by group
    int64_t *places, *drawn;
} Donors;

// The level of a category or the 0 or 1 of a two-valued one, after a group for missing cells.
static int group_of(const Masker *masker, const float *row) {
    const InputLayout *layout = &masker->data->layout;
    const int column = masker->plan->group_column;
    if (column == NO_GROUPS || layout_is_missing(layout, row, column))
        return 0;
    const float value = layout_value(layout, row, column);
    return 1 + (column_is_category(&layout->columns[column]) ? (int)value : value == 0);
}

static Status sort_by_group(const Masker *masker, Donors *donors) {
    const RowMatrix *test = &masker->data->test.matrix;
    SCOPED_ARENA(scratch);
    int64_t *next = ARENA_ARRAY(&scratch, int64_t, donors->group_count);
    int64_t *places = ARENA_ARRAY(&scratch, int64_t, test->rows.count);
    int64_t *patterns = ARENA_ARRAY(&scratch, int64_t, test->rows.count * donors->words);
    TRY(comm_agree(masker->comm, arena_status(&scratch)));
    for (int64_t i = 0; i < test->rows.count; i++)
        next[group_of(masker, matrix_rows(test, i, 1))]++;
    place_groups(masker->comm, donors->group_count, next, donors->group_starts);
    for (int64_t i = 0; i < test->rows.count; i++) {
        const float *row = matrix_rows(test, i, 1);
        places[i] = next[group_of(masker, row)]++;
        for (int h = 0; h < masker->plan->column_count; h++)
            patterns[i * donors->words + h / BITS_A_WORD] |=
                (int64_t)layout_is_missing(&masker->data->layout, row, masker->plan->columns[h])
                << h % BITS_A_WORD;
    }
    return rows_scatter_add(masker->comm, test->rows.total, donors->words, places, patterns,
                            (int)test->rows.count, donors->by_group);
}

static Status prepare(Masker *masker, Arena *arena) {
    const TrainingData *data = masker->data;
    const int column = masker->plan->group_column;
    const int groups = column == NO_GROUPS ? 1 : data->layout.columns[column].feature_count + 2;
    const int words = (int)divide_up(masker->plan->column_count, BITS_A_WORD);
    const Donors made = {.group_count = groups,
                         .words = words,
                         .group_starts = ARENA_ARRAY(arena, int64_t, groups + 1),
                         .by_group =
                             ARENA_ARRAY(arena, int64_t, data->test.matrix.rows.count * words),
                         .places = ARENA_ARRAY(arena, int64_t, masker->max_drawn),
                         .drawn = ARENA_ARRAY(arena, int64_t, masker->max_drawn * words)};
    Donors *donors = masker->state = ARENA_ARRAY(arena, Donors, 1);
    TRY(comm_agree(masker->comm, arena_status(arena)));
    *donors = made;
    return sort_by_group(masker, donors);
}

static Status draw(Masker *masker, RandomKey key, const Batch *batch) {
    const MaskerPlan *plan = masker->plan;
    const RowMatrix *test = &masker->data->test.matrix;
    const Donors *donors = masker->state;
    const int count = (int)batch->rows.count;
    for (int64_t i = 0; i < count; i++) {
        Random random = random_stream(key, batch->rows.first + i);
        const int64_t *start =
            donors->group_starts + group_of(masker, batch->values + i * test->width);
        donors->places[i] = start[1] > start[0]
                                ? start[0] + random_below(&random, start[1] - start[0])
                                : random_below(&random, test->rows.total);
    }
    const RowSource patterns = {
        .rows = test->rows, .row_bytes = donors->words * sizeof(int64_t), .data = donors->by_group};
    TRY(rows_fetch(masker->comm, patterns, donors->places, count, donors->drawn));
    for (int64_t i = 0; i < count; i++)
        for (int h = 0; h < plan->column_count; h++)
            masker->hidden[i * plan->column_count + h] =
                (float)(donors->drawn[i * donors->words + h / BITS_A_WORD] >> h % BITS_A_WORD & 1);
    return STATUS_OK;
}

const MaskerType sampled_masker = {prepare, draw};
