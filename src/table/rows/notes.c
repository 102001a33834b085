// Notes under a table: last rows that hold a little text and no data, from the first of them that
// is plainly a note.
#include "table/rows/search.h"

// What the rows above the notes are like.
typedef struct {
    int count;
    bool has_sign, has_lone_cell, has_values;
    bool leads_with_values; // in the column of the notes
} Body;

static bool has_shape_of_note(const EdgeRow *row, int columns, bool is_misfit) {
    // Among numbers, a ruled line passes for a missing cell.
    if (is_misfit && row->lead_column == INT_MAX)
        return true;
    if (!row->lead_is_word || row->lead_column > 1)
        return false;
    return row->filled <= 1 || (row->sign != NOTE_NONE && row->values == 0) ||
           (row->sign == NOTE_HEADED && row->filled < columns) ||
           (is_misfit &&
            (row->values == 0 || row->sign == NOTE_HEADED || row->label == LABEL_TOTAL));
}

static bool recurs(const Edge *end, int i) {
    for (int j = i + 1; j < end->count && end->rows[i].lead_column < INT_MAX; j++)
        if (end->rows[j].lead_hash == end->rows[i].lead_hash && end->rows[j].filled > 1 &&
            end->rows[j].sign != NOTE_HEADED)
            return true;
    return false;
}

static Body describe_body(const Edge *end, int first) {
    Body body = {.count = end->count - first, .leads_with_values = first < end->count};
    for (const EdgeRow *row = end->rows + first; row < end->rows + end->count; row++) {
        body.has_sign |= row->sign != NOTE_NONE && row->label == LABEL_NONE;
        body.has_lone_cell |= row->filled <= 1;
        body.has_values |= row->values > 0;
        body.leads_with_values &=
            row->label != LABEL_NONE ||
            (row->lead_is_value && row->lead_column == end->rows->lead_column);
    }
    return body;
}

static bool opens_notes(const Edge *end, int i, Body body, int columns, bool is_misfit) {
    const EdgeRow *row = &end->rows[i], *above = i + 1 < end->count ? row + 1 : row;
    if (is_misfit && row->lead_column == INT_MAX)
        return true;
    if (columns == 1)
        return body.leads_with_values && row->sign != NOTE_NONE;
    if (row->sign == NOTE_HEADED && (is_misfit || row->filled <= 1))
        return !body.has_sign || !body.has_lone_cell;
    if (body.count == 0)
        return is_misfit && row->sign != NOTE_NONE;
    // A row with all of its delimiters is data, unless it reads as no name does.
    const bool has_sign =
        row->sign >= (is_misfit || body.leads_with_values ? NOTE_WORDY : NOTE_PROSE);
    if (row->filled > 1 && !is_misfit)
        return has_sign && !body.has_sign && body.has_values;
    const bool stands_apart = row->place - above->place > 1 || above->label == LABEL_TOTAL;
    return (has_sign && !body.has_sign) || (row->lead_is_name && body.leads_with_values) ||
           (!body.has_lone_cell && (row->label == LABEL_TOTAL || (stands_apart && columns > 2)));
}

static int count_notes(const Edge *end, int columns, int64_t first_misfit) {
    int shaped = 0, count = 0;
    while (shaped < end->count && !recurs(end, shaped) &&
           has_shape_of_note(&end->rows[shaped], columns, end->rows[shaped].place >= first_misfit))
        shaped++;
    const Body body = describe_body(end, shaped);
    for (int i = 0; i < shaped; i++) {
        const bool is_misfit = end->rows[i].place >= first_misfit;
        if (opens_notes(end, i, body, columns, is_misfit) || (count > 0 && is_misfit))
            count = i + 1;
    }
    return count;
}

Status find_notes(const Table *table, const Edge *end, int64_t first_misfit, RunList *found) {
    const EdgeRow *last = end->rows;
    const bool may_be_note = has_shape_of_note(last, INT_MAX, last->place >= first_misfit) &&
                             (last->sign != NOTE_NONE || !recurs(end, 0));
    if (!may_be_note && (last->filled > 0 || !table->columns[0].is_unused))
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    Probes all;
    Edge whole;
    TRY(probes_choose(table, ALL_COLUMNS, INT_MAX, INT_MAX, &scratch, &all));
    TRY(edge_read(table, all, true, &whole));
    const int columns = table->column_count - table->columns[0].is_index;
    for (int i = count_notes(&whole, columns, first_misfit); i > 0 && table->comm.rank == 0; i--)
        run_list_add(found, whole.rows[i - 1].place, ROW_NOTE);
    return STATUS_OK;
}
