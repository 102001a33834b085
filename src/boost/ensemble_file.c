#include "boost/ensemble_file.h"

#include "store/json.h"

#include <string.h>

// A dataset with a row for each of some structs, which holds one member of it.
typedef struct {
    const char *name;
    ValueType type;
    int64_t rows, width;
    void *first;
    size_t stride;
} Member;

// What is stored of a column's mapper.
typedef struct {
    int32_t source, is_category, edge_count;
    float edges[MAX_BIN_EDGES];
} StoredColumn;

enum { MEMBERS = 11 };

#define MEMBER(name, type, rows, width, array, member)                                             \
    { name, type, rows, width, (array) ? (void *)&(array)->member : NULL, sizeof *(array) }

static void list_members(const Ensemble *e, StoredColumn *columns, Member members[MEMBERS]) {
    const EnsembleSize size = e->size;
    Perceptron *network = size.networks > 0 ? e->network : NULL;
    const int inputs = network ? network->input_count : 0;
    const Member listed[MEMBERS] = {
        MEMBER("bin_columns", VALUE_INT32, e->columns.count, 3, columns, source),
        MEMBER("bin_edges", VALUE_FLOAT, e->columns.count, MAX_BIN_EDGES, columns, edges),
        MEMBER("leaf_splits", VALUE_INT32, size.leaves, 2, e->leaves, parent),
        MEMBER("leaf_bins", VALUE_UINT8, size.leaves, sizeof(BinSet), e->leaves, bins),
        MEMBER("leaf_values", VALUE_FLOAT, size.leaves, 1, e->leaves, value),
        MEMBER("grid_shapes", VALUE_INT32, size.grids, 5, e->grids, columns),
        MEMBER("grid_cells", VALUE_UINT8, size.grids, (int64_t)2 * BYTE_BINS, e->grids,
               cell_of_bin),
        {"grid_values", VALUE_FLOAT, size.cells, 1, e->cells, sizeof(float)},
        {"network_columns", VALUE_INT32, inputs, 1, network ? network->columns : NULL,
         sizeof(int32_t)},
        {"network_inputs", VALUE_FLOAT, inputs, BYTE_BINS, network ? network->values : NULL,
         BYTE_BINS * sizeof(float)},
        {"network_weights", VALUE_FLOAT, network ? weight_count(network) / UNITS : 0, UNITS,
         network ? network->weights : NULL, UNITS * sizeof(float)}};
    memcpy(members, listed, sizeof listed);
}

static ArrayShape shape_of(const Member *member) {
    return (ArrayShape){.type = member->type, .rank = 2, .sizes = {member->rows, member->width}};
}

static size_t row_bytes(const Member *member) {
    return array_row_bytes(shape_of(member));
}

json_t *ensemble_put(H5Writer *writer, const Ensemble *ensemble) {
    SCOPED_ARENA(scratch);
    StoredColumn *columns = ARENA_ARRAY(&scratch, StoredColumn, ensemble->columns.count);
    if (!columns)
        return NULL;
    for (int c = 0; c < ensemble->columns.count; c++) {
        const BinnedColumn *column = &ensemble->columns.of[c];
        columns[c] = (StoredColumn){column->source, column->mapper.is_category,
                                    .edge_count = column->mapper.edge_count};
        memcpy(columns[c].edges, column->mapper.edges, sizeof columns[c].edges);
    }
    Member members[MEMBERS];
    list_members(ensemble, columns, members);
    for (const Member *m = members; m < members + MEMBERS; m++) {
        char *rows = arena_alloc(&scratch, m->rows, row_bytes(m));
        if (!rows)
            return NULL;
        for (int64_t i = 0; i < m->rows; i++)
            memcpy(rows + i * row_bytes(m), (const char *)m->first + i * m->stride, row_bytes(m));
        if (m->rows > 0)
            h5_put_array(writer, m->name, shape_of(m), rows);
    }
    const EnsembleSize size = ensemble->size;
    return json_pack("{s:i, s:I, s:I, s:I, s:i}", "columns", ensemble->columns.count, "leaves",
                     (json_int_t)size.leaves, "grids", (json_int_t)size.grids, "cells",
                     (json_int_t)size.cells, "inputs",
                     size.networks > 0 ? ensemble->network->input_count : 0);
}

static int64_t size_at(const json_t *sizes, const char *key, int64_t most, bool *is_sound) {
    const double value = json_number_at(sizes, key);
    *is_sound &= value >= 0 && value <= (double)most;
    return *is_sound ? (int64_t)value : 0;
}

static BinnedColumn column_from(const StoredColumn *stored) {
    BinnedColumn column = {.source = stored->source,
                           .mapper = bins_without_edges(stored->is_category, 0)};
    for (int k = 0; k < stored->edge_count && k < MAX_BIN_EDGES; k++)
        bins_add_edge(&column.mapper, stored->edges[k]);
    // Edges that do not rise leave the mapper short, and so invalid.
    column.mapper.missing_bin = (int)clip(stored->edge_count, -1, MAX_BIN_EDGES) + 1;
    return column;
}

Status ensemble_get(const H5Reader *reader, const json_t *sizes, int width, Arena *arena,
                    Ensemble *ensemble) {
    const EnsembleSize most = ensemble_room(INFINITY);
    bool is_sound = true;
    const int count = (int)size_at(sizes, "columns", MAX_BINNED_COLUMNS, &is_sound),
              inputs = (int)size_at(sizes, "inputs", MAX_INPUTS, &is_sound);
    EnsembleSize size = {.networks = inputs > 0};
    size.leaves = size_at(sizes, "leaves", MAX_STORED_LEAVES, &is_sound);
    size.grids = size_at(sizes, "grids", most.grids, &is_sound);
    size.cells = size_at(sizes, "cells", most.cells, &is_sound);
    SCOPED_ARENA(scratch);
    StoredColumn *columns = ARENA_ARRAY(&scratch, StoredColumn, count);
    *ensemble = ensemble_alloc(
        arena, (BinnedColumns){count, ARENA_ARRAY(arena, BinnedColumn, count)}, size);
    TRY(arenas_status(arena, &scratch));
    ensemble->size = size;
    if (inputs > 0)
        ensemble->network->input_count = inputs;
    Member members[MEMBERS];
    list_members(ensemble, columns, members);
    for (const Member *m = members; is_sound && m < members + MEMBERS; m++) {
        char *rows = arena_alloc(&scratch, m->rows, row_bytes(m));
        TRY(arena_status(&scratch));
        if (m->rows > 0)
            TRY(h5_get_array(reader, m->name, shape_of(m), rows));
        for (int64_t i = 0; i < m->rows; i++)
            memcpy((char *)m->first + i * m->stride, rows + i * row_bytes(m), row_bytes(m));
    }
    for (int c = 0; c < count; c++)
        ensemble->columns.of[c] = column_from(&columns[c]);
    return is_sound && ensemble_is_valid(ensemble, width)
               ? STATUS_OK
               : REFUSE("%s is damaged: its grids, trees or network are out of range",
                        reader->path);
}
