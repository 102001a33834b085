// What the files of the HDF5 reader share. Every function is local, unless it says otherwise.
#pragma once

#include "store/h5.h"
#include "store/h5_watch.h"
#include "table/array/binary.h"

// A dataset that gives one column or more.
typedef struct {
    const char *name;
    hid_t id, memory_type;
    int rank, row_axis;
    int64_t sizes[4];
    int first_column, width;
    bool holds_pointers; // its slab has strings that HDF5 allocated
    int64_t loaded_bytes;
} Dataset;

typedef enum {
    LAYOUT_ARRAY,
    LAYOUT_COLUMNS,
    LAYOUT_PANDAS_FIXED,
    LAYOUT_PANDAS_TABLE,
    LAYOUT_BLOCKS
} H5Layout;

typedef struct {
    BinaryTable binary; // with a slab for each dataset
    Table *table;
    hid_t file, group; // the group holds the datasets
    const char *file_path;
    const char *where; // the path of the table in the file
    H5Layout layout;
    Dataset *datasets;
    int dataset_count;
    bool has_holes; // they are read as missing, and that has been said
} H5Table;

static inline bool has_link(hid_t group, const char *path) {
    return H5Lexists(group, path, H5P_DEFAULT) > 0;
}

// The strings or numbers of an attribute, or of a dataset. The count is 0 when there are none.
Names attribute_names(hid_t object, const char *attribute, Arena *arena);
Names dataset_names(hid_t group, const char *dataset, const char *member, Arena *arena);

// The first of them, or "".
const char *attribute_text(hid_t object, const char *attribute, Arena *arena);

// Chooses the layout and opens its datasets. `name` may be NULL.
Status hdf5_find(H5Table *h5, const char *name);

// Opens a dataset of h5->group as the next one. h5->datasets must have room.
Status hdf5_add_dataset(H5Table *h5, const char *name);
Status hdf5_cannot_open(const H5Table *h5, const char *name);

// On rank 0, refuses a dataset that lacks values, unless they are read as missing.
Status hdf5_check_written(H5Table *h5, const Dataset *dataset);

// Collective, for a table that is ready to be read.
Status hdf5_look_for_zero_rows(H5Table *h5);

// Collective. Refuses a table of ours whose datasets do not match the checksums that they carry.
Status hdf5_verify(const H5Table *h5);

// This checksum starts with the format's name, and continues with each column's.
#define NAMES_CHECKSUM "names_crc32"
uint32_t checksum_add_name(uint32_t checksum, const char *name);

// Refuses h5->group if it is a sparse matrix, or holds one as AnnData's X, or is a Loom file.
Status anndata_check(const H5Table *h5);

// The names that `var` gives to the columns of X, of raw/X or of a layer. The count may be 0.
Names anndata_names(const H5Table *h5);

// The first fills each dataset's width; the second, the fields and the names.
Status hdf5_count_columns(H5Table *h5);
Status hdf5_describe_columns(H5Table *h5);

Status pandas_find(H5Table *h5, const char *kind);

// Names the columns, finds their times and categories, and gives each its place in the frame.
Status pandas_describe(H5Table *h5, double *positions);

// The same for the layout in which we write very wide tables. Readers of version 1 would take its
// two lists for the columns.
#define BLOCKS_FORMAT ((FileFormat){.name = TABLE_FORMAT.name, .version = 2})
bool blocks_are_there(const H5Table *h5);
Status blocks_find(H5Table *h5);
Status blocks_describe(H5Table *h5, double *positions);
