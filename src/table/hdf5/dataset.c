// Opening one dataset, and checking that its values can be read.
#include "table/hdf5/reader.h"

static Status check_filters(const H5Table *h5, const char *name, hid_t creation) {
    for (int i = 0; i < H5Pget_nfilters(creation); i++) {
        char title[64] = "";
        const H5Z_filter_t filter =
            H5Pget_filter2(creation, i, NULL, NULL, NULL, sizeof title, title, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            return REFUSE(
                "%s: '%s' is compressed with the filter '%s' (%d), which this HDF5 lacks; "
                "save it with compression='gzip' (in pandas, complib='zlib') or with none",
                h5->table->path, name, title, filter);
    }
    return STATUS_OK;
}

// Rows are read in pieces that may be smaller than a chunk, so the cache must hold every chunk
// that one row touches.
static void reopen_with_cache(const H5Table *h5, Dataset *dataset, hid_t creation, double size) {
    hsize_t chunk[H5S_MAX_RANK];
    if (H5Pget_chunk(creation, H5S_MAX_RANK, chunk) != dataset->rank)
        return;
    double chunks = 1, bytes = size;
    for (int i = 0; i < dataset->rank; i++) {
        bytes *= (double)chunk[i];
        chunks *= i == dataset->row_axis ? 1 : 1 + (double)dataset->sizes[i] / (double)chunk[i];
    }
    SCOPED_H5 access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, (size_t)clip(16 * chunks, 100, 1e6) | 1,
                       (size_t)clip(chunks * bytes, 0, 4e9), 1);
    h5_close(&dataset->id);
    dataset->id = H5Dopen2(h5->group, dataset->name, access);
}

static Status check_matlab(const H5Table *h5, Dataset *dataset) {
    const char *kind = attribute_text(dataset->id, "MATLAB_class", &h5->table->arena);
    if (!kind[0])
        return STATUS_OK;
    if (dataset->rank != 2 || strcmp(kind, "char") == 0 || strcmp(kind, "cell") == 0 ||
        H5Aexists(dataset->id, "MATLAB_object_decode") > 0 ||
        H5Aexists(dataset->id, "MATLAB_empty") > 0)
        return REFUSE(
            "%s: the MATLAB %s '%s' cannot be read; save a numeric 2-D matrix or a struct "
            "of numeric columns, or write CSV with writetable",
            h5->table->path, kind, dataset->name);
    // MATLAB stores the transpose. A row vector is taken as one column.
    dataset->row_axis = dataset->sizes[1] > 1 || dataset->sizes[0] == 1;
    return STATUS_OK;
}

Status hdf5_cannot_open(const H5Table *h5, const char *name) {
    const char *reason = arena_printf(&h5->table->arena, "%s", h5_reason());
    TRY(arena_status(&h5->table->arena));
    H5L_info_t link;
    if (H5Lget_info(h5->group, name, &link, H5P_DEFAULT) >= 0 && link.type != H5L_TYPE_HARD)
        return REFUSE("%s: '%s' is a link to %s; restore what it leads to, or delete the link",
                      h5->table->path, name,
                      link.type == H5L_TYPE_SOFT ? "an object that is not there"
                                                 : "a file or an object that cannot be opened");
    if (strstr(reason, "version number"))
        return REFUSE("%s: '%s' is damaged or in a newer form than this HDF5 reads (%s); in h5py, "
                      "save it without libver='latest'",
                      h5->table->path, name, reason);
    return REFUSE("%s is damaged: cannot open '%s' (%s); copy or save it again", h5->table->path,
                  name, reason);
}

Status hdf5_add_dataset(H5Table *h5, const char *name) {
    Dataset *dataset = &h5->datasets[h5->dataset_count++];
    *dataset = (Dataset){.name = name, .id = H5Dopen2(h5->group, name, H5P_DEFAULT)};
    if (dataset->id < 0)
        return hdf5_cannot_open(h5, name);
    SCOPED_H5 space = H5Dget_space(dataset->id);
    SCOPED_H5 type = H5Dget_type(dataset->id);
    SCOPED_H5 creation = H5Dget_create_plist(dataset->id);
    hsize_t sizes[H5S_MAX_RANK], limits[H5S_MAX_RANK];
    dataset->rank = H5Sget_simple_extent_dims(space, sizes, limits);
    if (dataset->rank < 1 || dataset->rank > 4)
        return REFUSE("%s: '%s' has %d dimensions; a table has 1 or 2, and images 3 or 4",
                      h5->table->path, name, dataset->rank);
    for (int i = 0; i < dataset->rank; i++) {
        dataset->sizes[i] = (int64_t)sizes[i];
        if (sizes[i] > limits[i] || sizes[i] > 1ULL << 56)
            return REFUSE("%s is damaged: '%s' has an impossible size", h5->table->path, name);
    }
    const H5D_layout_t layout = H5Pget_layout(creation);
    TRY(hdf5_check_written(h5, dataset));
    TRY(check_filters(h5, name, creation));
    TRY(check_matlab(h5, dataset));
    if (layout == H5D_CHUNKED)
        reopen_with_cache(h5, dataset, creation, (double)H5Tget_size(type));
    dataset->memory_type = H5Tget_native_type(type, H5T_DIR_ASCEND);
    return dataset->id < 0 ? hdf5_cannot_open(h5, name) : STATUS_OK;
}
