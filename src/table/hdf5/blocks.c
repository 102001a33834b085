// Our layout for very wide tables: /blocks/N holds the columns of one type side by side, /columns
// has all names in order, and /column_blocks gives each column's N.
#include "table/hdf5/reader.h"

#include "store/checksum.h"

static Status refuse_damaged(const H5Table *h5) {
    return REFUSE(
        "%s is damaged: its lists of columns do not fit its blocks; convert the table again",
        h5->table->path);
}

bool blocks_are_there(const H5Table *h5) {
    return H5Aexists(h5->group, "format_version") > 0 && has_link(h5->group, "column_blocks") &&
           has_link(h5->group, "blocks/0");
}

Status blocks_find(H5Table *h5) {
    Arena *arena = &h5->table->arena;
    H5G_info_t info;
    if (H5Gget_info_by_name(h5->group, "blocks", &info, H5P_DEFAULT) < 0 || info.nlinks < 1 ||
        info.nlinks > TABLE_MAX_COLUMNS)
        return refuse_damaged(h5);
    h5->layout = LAYOUT_BLOCKS;
    h5->datasets = ARENA_ARRAY(arena, Dataset, (int64_t)info.nlinks);
    for (int b = 0; b < (int)info.nlinks; b++) {
        const char *name = arena_printf(arena, "blocks/%d", b);
        TRY(arena_status(arena));
        TRY(hdf5_add_dataset(h5, name));
    }
    return STATUS_OK;
}

Status blocks_describe(H5Table *h5, double *positions) {
    Table *table = h5->table;
    SCOPED_ARENA(scratch);
    const Names names = dataset_names(h5->group, "columns", NULL, &scratch);
    int32_t *blocks = ARENA_ARRAY(&scratch, int32_t, table->column_count);
    int *filled = ARENA_ARRAY(&scratch, int, h5->dataset_count);
    TRY(arena_status(&scratch));
    SCOPED_H5 list = H5Dopen2(h5->group, "column_blocks", H5P_DEFAULT);
    SCOPED_H5 space = H5Dget_space(list);
    if (names.count != table->column_count || H5Sget_simple_extent_npoints(space) != names.count ||
        H5Dread(list, H5T_NATIVE_INT32, H5S_ALL, H5S_ALL, H5P_DEFAULT, blocks) < 0)
        return refuse_damaged(h5);
    TRY(checksum_require(h5->file_path, list, VALUES_CHECKSUM,
                         checksum_add(0, blocks, names.count * (int64_t)sizeof *blocks)));
    for (int position = 0; position < names.count; position++) {
        const int b = blocks[position];
        if (b < 0 || b >= h5->dataset_count || filled[b] == h5->datasets[b].width)
            return refuse_damaged(h5);
        const int column = h5->datasets[b].first_column + filled[b]++;
        table_name_column(table, column, span_of(names.names[position]));
        positions[column] = position;
    }
    return STATUS_OK;
}
