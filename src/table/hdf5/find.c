// Which datasets of an HDF5 file make the table.
#include "table/hdf5/reader.h"

#include "base/text.h"

enum { DEEPEST_GROUP = 8, MAX_LISTED = 6 };

// A group's members, by what they could be.
typedef struct {
    H5Table *h5;
    Names arrays, vectors, groups;
    int thin_count;              // vectors of the shape n × 1
    const char *thin, *dangling; // the second is a link that leads nowhere
    int64_t left;                // of the links that the group claims to have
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
    if (members->left-- == 0)
        return -1;
    // MATLAB keeps its own bookkeeping under #refs# and #subsystem#.
    if (strcmp(link, "#refs#") == 0 || strcmp(link, "#subsystem#") == 0)
        return 0;
    const char *name = arena_printf(arena, "%s", link);
    SCOPED_H5 object = H5Oopen(group, link, H5P_DEFAULT);
    members->status = object < 0 && info->type == H5L_TYPE_HARD
                          ? hdf5_cannot_open(members->h5, link)
                          : arena_status(arena);
    members->dangling = object < 0 ? name : members->dangling;
    if (members->status == STATUS_OK && H5Iget_type(object) == H5I_GROUP)
        add_name(&members->groups, name);
    if (members->status == STATUS_OK && H5Iget_type(object) == H5I_DATASET)
        sort_dataset(members, object, name);
    return members->status != STATUS_OK;
}

static Status list_members(H5Table *h5, Members *members) {
    Arena *arena = &h5->table->arena;
    H5G_info_t info;
    if (H5Gget_info(h5->group, &info) < 0)
        return hdf5_cannot_open(h5, h5->where);
    if (info.nlinks > TABLE_MAX_COLUMNS)
        return table_make_columns(h5->table, TABLE_MAX_COLUMNS + 1);
    *members = (Members){.h5 = h5, .left = (int64_t)info.nlinks};
    members->arrays.names = ARENA_ARRAY(arena, const char *, members->left);
    members->vectors.names = ARENA_ARRAY(arena, const char *, members->left);
    members->groups.names = ARENA_ARRAY(arena, const char *, members->left);
    TRY(arena_status(arena));
    SCOPED_H5 creation = H5Gget_create_plist(h5->group);
    unsigned is_ordered = 0;
    H5Pget_link_creation_order(creation, &is_ordered);
    if (H5Literate(h5->group, is_ordered ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME, H5_ITER_INC, NULL,
                   sort_member, members) < 0)
        return hdf5_cannot_open(h5, h5->where);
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
        return hdf5_cannot_open(h5, name);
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
        if (blocks_are_there(h5))
            return blocks_find(h5);
        TRY(anndata_check(h5));
        // Old AnnData files keep `obs` and `var` as records beside the matrix.
        if (has_link(h5->group, "X") && has_link(h5->group, "obs") && has_link(h5->group, "var"))
            return use_datasets(h5, LAYOUT_ARRAY, (Names){1, (const char *[]){"X"}});
        Members members = {0};
        TRY(list_members(h5, &members));
        // It may have been the table, or one of its columns.
        if (members.dangling && members.arrays.count != 1)
            return hdf5_cannot_open(h5, members.dangling);
        if (members.dangling)
            return REFUSE("%s: the link '%s' leads nowhere; restore it, or if '%s' is the table, "
                          "name it, as in %s:/name",
                          h5->table->path, members.dangling, members.arrays.names[0],
                          h5->file_path);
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
        return hdf5_cannot_open(h5, "/");
    char *rest = arena_printf(&h5->table->arena, "%s", name ? name : "");
    TRY(arena_status(&h5->table->arena));
    for (const char *step; (step = strtok_r(rest, "/", &rest));) {
        if (!has_link(h5->group, step))
            return refuse_absent(h5, step);
        SCOPED_H5 object = H5Oopen(h5->group, step, H5P_DEFAULT);
        if (object < 0)
            return hdf5_cannot_open(h5, step);
        if (H5Iget_type(object) == H5I_DATASET && !rest[strspn(rest, "/")])
            return use_datasets(h5, LAYOUT_ARRAY, (Names){1, &step});
        TRY(enter(h5, step));
    }
    return search(h5);
}
