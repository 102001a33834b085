// AnnData (.h5ad), and its neighbours among the formats for single cells.
#include "table/hdf5/reader.h"

Status anndata_check(const H5Table *h5) {
    const hid_t group = h5->group;
    const bool is_sparse = has_link(group, "indptr") && has_link(group, "indices");
    if (has_link(h5->file, "var") && (is_sparse || has_link(group, "X/indptr")))
        return REFUSE("%s is an AnnData file with a sparse matrix, which mmd_dist does not read; "
                      "convert it with: python3 -c \"import anndata; "
                      "anndata.read_h5ad('%s').to_df().to_csv('table.csv')\"",
                      h5->table->path, h5->file_path);
    if (is_sparse)
        return REFUSE("%s: %s is a sparse matrix, which mmd_dist does not read; save its "
                      "toarray(), with a row for each sample",
                      h5->table->path, h5->where);
    if (has_link(group, "row_attrs") && has_link(group, "col_attrs"))
        return REFUSE("%s is a Loom file, whose samples are columns, which mmd_dist does not read; "
                      "convert it with: python3 -c \"import h5py, numpy; numpy.save('table.npy', "
                      "h5py.File('%s')['matrix'][:].T.copy())\"",
                      h5->table->path, h5->file_path);
    return STATUS_OK;
}

Names anndata_names(const H5Table *h5) {
    Arena *arena = &h5->table->arena;
    const bool is_layer = strncmp(h5->where, "/layers/", strlen("/layers/")) == 0;
    const hid_t parent = is_layer ? h5->file : h5->group;
    if ((!is_layer && strcmp(h5->datasets[0].name, "X") != 0) || !has_link(parent, "var"))
        return (Names){0};
    SCOPED_H5 var = H5Oopen(parent, "var", H5P_DEFAULT);
    // Before AnnData 0.7, `var` was one dataset of records.
    if (H5Iget_type(var) == H5I_DATASET)
        return dataset_names(parent, "var", "index", arena);
    const char *index = attribute_text(var, "_index", arena);
    SCOPED_H5 names = H5Oopen(var, index[0] ? index : "_index", H5P_DEFAULT);
    // Strings that may be missing are a group of values and a mask.
    return H5Iget_type(names) == H5I_GROUP
               ? dataset_names(names, "values", NULL, arena)
               : dataset_names(var, index[0] ? index : "_index", NULL, arena);
}
