#include "table/pieces.h"

#include "store/json.h"
#include "table/cells/levels.h"

#include <limits.h>
#include <stdlib.h>

static json_t *describe_column(const Column *column) {
    return json_pack("[s, b, s?, b, s?, s?, s?, i]", column->name, column->is_index,
                     column->subheading, column->is_unnamed, column->stored.format,
                     column->stored.metadata, column->stored.dtype, column->stored.codes);
}

static const char *text_at(const json_t *array, int place, Arena *arena) {
    const char *text = json_string_value(json_array_get(array, place));
    return text ? arena_printf(arena, "%s", text) : NULL;
}

static char *describe_model(const Table *model) {
    json_t *columns = json_array();
    for (int c = 0; c < model->column_count; c++)
        json_array_append_new(columns, describe_column(&model->columns[c]));
    const ImageShape image = model->image;
    SCOPED_JSON *description =
        json_pack("[o, O, b, b, i, [i, i, i]]", columns, model->layout, model->has_names,
                  model->rules->has_no_missing_words, model->rules->delimiter, image.height,
                  image.width, image.channels);
    const bool is_whole = description && (int)json_array_size(columns) == model->column_count;
    return is_whole ? json_dumps(description, JSON_COMPACT) : NULL;
}

static Status follow_model(Table *table, json_t *description, int spare) {
    json_t *columns, *layout;
    int has_names, has_no_missing_words, delimiter;
    ImageShape *image = &table->image;
    if (json_unpack(description, "[o, o, b, b, i, [i, i, i]]", &columns, &layout, &has_names,
                    &has_no_missing_words, &delimiter, &image->height, &image->width,
                    &image->channels) != 0)
        return FAIL("out of memory opening %s", table->path);
    TRY(table_make_columns(table, (int64_t)json_array_size(columns) + spare));
    table->column_count -= spare;
    for (int c = 0; c < table->column_count; c++) {
        const json_t *column = json_array_get(columns, c);
        table_name_column(table, c, span_of(json_string_value(json_array_get(column, 0))));
        table->columns[c].is_index = json_is_true(json_array_get(column, 1));
        table->columns[c].subheading = text_at(column, 2, &table->arena);
        table->columns[c].is_unnamed = json_is_true(json_array_get(column, 3));
        table->columns[c].stored = (StoredType){
            text_at(column, 4, &table->arena), text_at(column, 5, &table->arena),
            text_at(column, 6, &table->arena), (char)json_integer_value(json_array_get(column, 7))};
    }
    table->has_names = has_names;
    table->rules->has_no_missing_words = has_no_missing_words;
    table->rules->delimiter = (char)delimiter;
    json_object_update(table->layout, layout);
    return arena_status(&table->arena);
}

Status pieces_copy_columns(Table *table, const Table *model, int root, int spare) {
    const Comm comm = table->comm;
    SCOPED_ARENA(scratch);
    char *own = comm.rank == root ? describe_model(model) : NULL, *text = own;
    int64_t size = own ? (int64_t)strlen(own) : 0;
    const Status status = comm_broadcast_bytes(comm, root, &scratch, &text, &size);
    SCOPED_JSON *description = json_loads(text, 0, NULL);
    free(own);
    TRY(status);
    return comm_agree(comm, follow_model(table, description, spare));
}

static Status refuse_difference(const Table *table, const Table *piece, const char *model_name,
                                const char *absent, const char *extra) {
    static const char advice[] = "all must have the same columns";
    if (absent && extra)
        return REFUSE("%s: %s has the column '%s' where %s has '%s'; %s", table->path, piece->path,
                      extra, model_name, absent, advice);
    return REFUSE("%s: the column '%s' is in %s but not in %s; %s", table->path,
                  absent ? absent : extra, absent ? model_name : piece->path,
                  absent ? piece->path : model_name, advice);
}

Status pieces_match(const Table *table, int count, const Table *piece, const char *model_name,
                    int *columns) {
    if (piece->has_names != table->has_names)
        return REFUSE("%s: %s has names for its columns, but %s has none; columns are matched by "
                      "name, so give all a header or none",
                      table->path, piece->has_names ? piece->path : model_name,
                      piece->has_names ? model_name : piece->path);
    SCOPED_ARENA(scratch);
    bool *is_matched = ARENA_ARRAY(&scratch, bool, piece->column_count);
    TRY(arena_status(&scratch));
    const char *absent = NULL, *extra = NULL;
    for (int c = 0; c < count; c++) {
        const int found = table_find(piece, table->columns[c].name);
        columns[c] = found >= 0 && !is_matched[found] ? found : -1;
        if (columns[c] >= 0)
            is_matched[found] = true;
        else if (!absent && !table->columns[c].is_index)
            absent = table->columns[c].name;
    }
    for (int k = 0; k < piece->column_count && !extra; k++)
        if (!is_matched[k] && !piece->columns[k].is_index)
            extra = piece->columns[k].name;
    return absent || extra ? refuse_difference(table, piece, model_name, absent, extra) : STATUS_OK;
}

// From 1 to INT_MAX - 1.
static int hash_of(StoredType type) {
    const uint64_t format = span_hash(span_of(type.format ? type.format : ""));
    const uint64_t metadata = span_hash(span_of(type.metadata ? type.metadata : ""));
    return (int)((3 * format + metadata) % (INT_MAX - 1)) + 1;
}

void traits_add(ColumnTraits *traits, const Column *column) {
    traits->is_category |= column->is_category;
    traits->has_nulls |= column->words.has_nulls;
    // A column without a value has whatever type its writer guessed.
    if (column->is_empty && !column->evidence)
        return;
    traits->has_evidence |= column->evidence != NULL;
    traits->has_type[column->type] |= column->evidence == NULL;
    traits->pending = (int)max_i64(traits->pending, column->pending);
    const int hash = hash_of(column->stored);
    traits->stored_hash = (int)max_i64(traits->stored_hash, hash);
    traits->stored_hash_negated = (int)max_i64(traits->stored_hash_negated, INT_MAX - hash);
    traits->is_nested |= column->is_nested;
    traits->needs_text |= column->needs_text;
    traits->exceeds_half |= !column->is_half;
    traits->exceeds_float |= !column->fits_float;
    traits->longest = (int)max_i64(traits->longest, column->longest);
}

static void apply_traits(ColumnTraits *traits, Column *column) {
    int type_count = 0;
    column->type = COLUMN_NUMBER;
    for (int type = 0; type <= COLUMN_TEXT; type++) {
        type_count += traits->has_type[type];
        column->type = traits->has_type[type] ? (ColumnType)type : column->type;
    }
    const bool is_mixed = type_count + traits->has_evidence > 1;
    column->type = is_mixed ? COLUMN_TEXT : column->type;
    column->pending = is_mixed ? PENDING_TYPE : (Pending)traits->pending;
    column->is_empty = type_count == 0;
    column->is_nested = traits->is_nested;
    column->needs_text = traits->needs_text || column->type != COLUMN_NUMBER;
    column->is_half = !traits->exceeds_half;
    column->fits_float = !traits->exceeds_float;
    column->longest = traits->longest;
    column->is_category = traits->is_category;
    column->words.has_nulls = traits->has_nulls;
    const int hash = hash_of(column->stored);
    if (traits->stored_hash > 0 &&
        (traits->stored_hash != hash || traits->stored_hash_negated != INT_MAX - hash))
        column->stored = (StoredType){0};
    traits->has_evidence &= !is_mixed;
}

void traits_pool(Table *table, ColumnTraits *traits) {
    comm_reduce_all(table->comm, traits, table->column_count * sizeof *traits / sizeof(int),
                    MPI_INT, MPI_MAX);
    for (int c = 0; c < table->column_count; c++)
        apply_traits(&traits[c], &table->columns[c]);
}
