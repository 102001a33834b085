// Which datasets of an HDF5 file make the table.
#include "table/hdf5/reader.h"

#include "base/text.h"

enum { DEEPEST_GROUP = 8, MAX_LISTED = 6 };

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

static Status cannot_open(const H5Table *h5, const char *name) {
    const char *reason = h5_reason();
    if (strstr(reason, "version number"))
        return REFUSE("%s: '%s' is damaged or in a newer form than this HDF5 reads (%s); in h5py, "
                      "save it without libver='latest'",
                      h5->table->path, name, reason);
    return REFUSE("%s is damaged: cannot open '%s' (%s); copy or save it again", h5->table->path,
                  name, reason);
}

Status hdf5_add_dataset(H5Table *h5, const char *name) {
    Dataset *dataset = &h5->datasets[h5->dataset_count++];
    *dataset = (Dataset){name, H5Dopen2(h5->group, name, H5P_DEFAULT)};
    if (dataset->id < 0)
        return cannot_open(h5, name);
    SCOPED_H5 space = H5Dget_space(dataset->id);
    SCOPED_H5 type = H5Dget_type(dataset->id);
    SCOPED_H5 creation = H5Dget_create_plist(dataset->id);
    hsize_t sizes[H5S_MAX_RANK], limits[H5S_MAX_RANK];
    dataset->rank = H5Sget_simple_extent_dims(space, sizes, limits);
    if (dataset->rank < 1 || dataset->rank > 4)
        return REFUSE("%s: '%s' has %d dimensions; a table has 1 or 2, and images 3 or 4",
                      h5->table->path, name, dataset->rank);
    double elements = 1;
    for (int i = 0; i < dataset->rank; i++) {
        dataset->sizes[i] = (int64_t)sizes[i];
        elements *= (double)sizes[i];
        if (sizes[i] > limits[i] || sizes[i] > 1ULL << 56)
            return REFUSE("%s is damaged: '%s' has an impossible size", h5->table->path, name);
    }
    // HDF5 would make up the values that were never stored.
    const H5D_layout_t layout = H5Pget_layout(creation);
    const double stored = (double)H5Dget_storage_size(dataset->id);
    if (layout != H5D_VIRTUAL && stored * (layout == H5D_CHUNKED ? 1e4 : 1) < elements)
        return REFUSE("%s: the values of '%s' were never written, or the file is damaged; save it "
                      "again",
                      h5->table->path, name);
    TRY(check_filters(h5, name, creation));
    TRY(check_matlab(h5, dataset));
    if (layout == H5D_CHUNKED)
        reopen_with_cache(h5, dataset, creation, (double)H5Tget_size(type));
    dataset->memory_type = H5Tget_native_type(type, H5T_DIR_ASCEND);
    return dataset->id < 0 ? cannot_open(h5, name) : STATUS_OK;
}

// A group's members, by what they could be.
typedef struct {
    H5Table *h5;
    Names arrays, vectors, groups;
    int thin_count; // vectors of the shape n × 1
    const char *thin;
    Status status;
} Members;

static void add_name(Names *list, const char *name) {
    list->names[list->count++] = name;
}

static void sort_dataset(Members *members, hid_t dataset, const char *name) {
    SCOPED_H5 space = H5Dget_space(dataset);
    SCOPED_H5 type = H5Dget_type(dataset);
    hsize_t sizes[H5S_MAX_RANK] = {0};
    const int rank = H5Sget_simple_extent_dims(space, sizes, NULL);
    const bool is_matlab = H5Aexists(dataset, "MATLAB_class") > 0;
    if (rank < 1 || (is_matlab && sizes[0] == 1 && sizes[1] == 1))
        return;
    const bool is_thin = rank == 2 && (sizes[1] == 1 || (is_matlab && sizes[0] == 1));
    const bool is_vector = (rank == 1 || is_thin) && H5Tget_class(type) != H5T_COMPOUND;
    add_name(is_vector ? &members->vectors : &members->arrays, name);
    if (is_vector && is_thin && !is_matlab)
        members->thin_count++, members->thin = name;
}

static herr_t sort_member(hid_t group, const char *link, const H5L_info_t *info, void *context) {
    Members *members = context;
    Arena *arena = &members->h5->table->arena;
    // MATLAB keeps its own bookkeeping under #refs# and #subsystem#.
    if (strcmp(link, "#refs#") == 0 || strcmp(link, "#subsystem#") == 0)
        return 0;
    const char *name = arena_printf(arena, "%s", link);
    SCOPED_H5 object = H5Oopen(group, link, H5P_DEFAULT);
    members->status = object < 0 && info->type == H5L_TYPE_HARD ? cannot_open(members->h5, link)
                                                                : arena_status(arena);
    if (members->status == STATUS_OK && H5Iget_type(object) == H5I_GROUP)
        add_name(&members->groups, name);
    if (members->status == STATUS_OK && H5Iget_type(object) == H5I_DATASET)
        sort_dataset(members, object, name);
    return members->status != STATUS_OK;
}

typedef struct {
    Members members;
    int64_t left; // of the links that the group claims to have
} Walk;

static herr_t visit(hid_t group, const char *link, const H5L_info_t *info, void *context) {
    Walk *walk = context;
    return walk->left-- > 0 ? sort_member(group, link, info, &walk->members) : -1;
}

static Status list_members(H5Table *h5, Members *members) {
    Arena *arena = &h5->table->arena;
    H5G_info_t info;
    if (H5Gget_info(h5->group, &info) < 0)
        return cannot_open(h5, h5->where);
    if (info.nlinks > TABLE_MAX_COLUMNS)
        return table_make_columns(h5->table, TABLE_MAX_COLUMNS + 1);
    Walk walk = {{h5}, (int64_t)info.nlinks};
    walk.members.arrays.names = ARENA_ARRAY(arena, const char *, walk.left);
    walk.members.vectors.names = ARENA_ARRAY(arena, const char *, walk.left);
    walk.members.groups.names = ARENA_ARRAY(arena, const char *, walk.left);
    TRY(arena_status(arena));
    SCOPED_H5 creation = H5Gget_create_plist(h5->group);
    unsigned is_ordered = 0;
    H5Pget_link_creation_order(creation, &is_ordered);
    if (H5Literate(h5->group, is_ordered ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME, H5_ITER_INC, NULL,
                   visit, &walk) < 0)
        return cannot_open(h5, h5->where);
    *members = walk.members;
    return members->status;
}

static const char *path_to(const H5Table *h5, const char *name) {
    const char *path =
        arena_printf(&h5->table->arena, "%s/%s", strcmp(h5->where, "/") == 0 ? "" : h5->where,
                     name + (name[0] == '/'));
    return path ? path : name;
}

static Status refuse_choice(const H5Table *h5, Names choices) {
    char list[512] = "";
    for (int i = 0; i < choices.count && i < MAX_LISTED; i++)
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s%.64s", i ? ", " : "",
                 path_to(h5, choices.names[i]));
    return REFUSE("%s holds several tables (%s%s); name one, as in %s:%s", h5->table->path, list,
                  choices.count > MAX_LISTED ? ", ..." : "", h5->file_path,
                  path_to(h5, choices.names[0]));
}

static Status use_datasets(H5Table *h5, H5Layout layout, Names names) {
    h5->layout = layout;
    h5->datasets = ARENA_ARRAY(&h5->table->arena, Dataset, names.count);
    TRY(arena_status(&h5->table->arena));
    if (layout == LAYOUT_ARRAY)
        h5->where = path_to(h5, names.names[0]);
    for (int i = 0; i < names.count; i++)
        TRY(hdf5_add_dataset(h5, names.names[i]));
    return STATUS_OK;
}

static Status enter(H5Table *h5, const char *name) {
    const hid_t group = H5Gopen2(h5->group, name, H5P_DEFAULT);
    if (group < 0)
        return cannot_open(h5, name);
    h5_close(&h5->group);
    h5->group = group;
    h5->where = path_to(h5, name);
    return STATUS_OK;
}

static Status search(H5Table *h5) {
    for (int depth = 0; depth < DEEPEST_GROUP; depth++) {
        const char *pandas = attribute_text(h5->group, "pandas_type", &h5->table->arena);
        if (pandas[0])
            return pandas_find(h5, pandas);
        if (H5Aexists(h5->group, "MATLAB_sparse") > 0)
            return REFUSE("%s: the sparse MATLAB matrix %s cannot be read; save full() of it",
                          h5->table->path, h5->where);
        Members members = {0};
        TRY(list_members(h5, &members));
        if (members.arrays.count > 1)
            return refuse_choice(h5, members.arrays);
        if (members.arrays.count == 1)
            return use_datasets(h5, LAYOUT_ARRAY, members.arrays);
        if (members.thin_count == 1)
            return use_datasets(h5, LAYOUT_ARRAY, (Names){1, &members.thin});
        if (members.vectors.count > 0 && members.groups.count > 0)
            return refuse_choice(h5, (Names){2, (const char *[]){members.groups.names[0],
                                                                 members.vectors.names[0]}});
        if (members.vectors.count > 0)
            return use_datasets(h5, LAYOUT_COLUMNS, members.vectors);
        if (members.groups.count > 1)
            return refuse_choice(h5, members.groups);
        if (members.groups.count == 0)
            break;
        TRY(enter(h5, members.groups.names[0]));
    }
    return REFUSE("%s holds no table under %s: no matrix, records or columns; h5ls -r lists its "
                  "contents",
                  h5->table->path, h5->where);
}

static Status refuse_absent(H5Table *h5, const char *name) {
    Members members = {0};
    TRY(list_members(h5, &members));
    Suggestion suggestion = {.typed = name};
    const Names lists[] = {members.arrays, members.vectors, members.groups};
    for (int list = 0; list < LENGTH_OF(lists); list++)
        for (int i = 0; i < lists[list].count; i++)
            suggestion_offer(&suggestion, lists[list].names[i]);
    if (suggestion.nearest)
        return REFUSE("%s has nothing named %s; did you mean %s?", h5->file_path, path_to(h5, name),
                      path_to(h5, suggestion.nearest));
    return REFUSE("%s has nothing named %s; h5ls -r lists its contents", h5->file_path,
                  path_to(h5, name));
}

Status hdf5_find(H5Table *h5, const char *name) {
    h5->where = "/";
    h5->group = H5Gopen2(h5->file, "/", H5P_DEFAULT);
    if (h5->group < 0)
        return cannot_open(h5, "/");
    char *rest = arena_printf(&h5->table->arena, "%s", name ? name : "");
    TRY(arena_status(&h5->table->arena));
    for (const char *step; (step = strtok_r(rest, "/", &rest));) {
        if (H5Lexists(h5->group, step, H5P_DEFAULT) <= 0)
            return refuse_absent(h5, step);
        SCOPED_H5 object = H5Oopen(h5->group, step, H5P_DEFAULT);
        if (object < 0)
            return cannot_open(h5, step);
        if (H5Iget_type(object) == H5I_DATASET && !rest[strspn(rest, "/")])
            return use_datasets(h5, LAYOUT_ARRAY, (Names){1, &step});
        TRY(enter(h5, step));
    }
    return search(h5);
}
