// HDF5 makes up zeros for the values that a file does not hold. Such values are found here.
#include "table/hdf5/reader.h"

#include "base/text.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { DEEPEST_SOURCE = 8 };

// The table's dataset, or one that a virtual dataset is made of.
typedef struct {
    H5Table *h5;
    const char *name; // of the table's
    hid_t id, creation, space;
    int depth;
} Storage;

static Status check_storage(H5Table *h5, const char *name, hid_t dataset, int depth);

// Holes do no harm where they are read as missing.
static Status refuse_holes(const Storage *s, const char *cause) {
    Table *table = s->h5->table;
    double fill = 0;
    if (H5Pget_fill_value(s->creation, H5T_NATIVE_DOUBLE, &fill) < 0)
        fill = 0;
    H5D_fill_time_t time = H5D_FILL_TIME_NEVER;
    H5Pget_fill_time(s->creation, &time);
    bool is_missing = isnan(fill);
    for (int i = 0; i < table->rules->sentinel_count; i++)
        is_missing |=
            (float)clip(fill, -3e38, 3e38) == (float)clip(table->rules->sentinels[i], -3e38, 3e38);
    if (is_missing && time != H5D_FILL_TIME_NEVER) {
        s->h5->has_holes = true;
        return STATUS_OK;
    }
    return REFUSE(
        "%s: some values of '%s' were never written (%s), and would be read as %.9g; let its "
        "writer finish, or if that value is meant, copy the file with h5repack -l CONTI",
        table->path, s->name, cause, fill);
}

static Status check_chunks(const Storage *s) {
    hsize_t sizes[H5S_MAX_RANK], chunk[H5S_MAX_RANK], written = 0;
    const int rank = H5Sget_simple_extent_dims(s->space, sizes, NULL);
    if (H5Pget_chunk(s->creation, H5S_MAX_RANK, chunk) != rank ||
        H5Dget_num_chunks(s->id, s->space, &written) < 0)
        return REFUSE("%s is damaged: cannot list the chunks of '%s' (%s); copy or save it again",
                      s->h5->table->path, s->name, h5_reason());
    double chunks = 1;
    for (int i = 0; i < rank; i++)
        chunks *= ceil((double)sizes[i] / fmax((double)chunk[i], 1));
    char cause[96];
    snprintf(cause, sizeof cause, "the file holds %s of %.0f chunks",
             text_count((int64_t)written).text, chunks);
    // A damaged size could otherwise make the table all but endless.
    if (chunks > 1e4 * (double)written)
        return REFUSE(
            "%s: the values of '%s' were never written (%s), or the file is damaged; save it again",
            s->h5->table->path, s->name, cause);
    return (double)written < chunks ? refuse_holes(s, cause) : STATUS_OK;
}

// Values in raw files beside the HDF5 file. One that is not found fails when it is read.
static Status check_external(const Storage *s, double bytes) {
    for (int i = 0; i < H5Pget_external_count(s->creation) && bytes > 0; i++) {
        char path[PATH_MAX] = "";
        off_t offset = 0;
        hsize_t size = 0;
        struct stat file;
        H5Pget_external(s->creation, i, sizeof path - 1, path, &offset, &size);
        if (stat(path, &file) == 0 && (double)(file.st_size - offset) < fmin((double)size, bytes))
            return REFUSE(
                "%s: '%s' keeps its values in %s, which is cut short; copy or save it again",
                s->h5->table->path, s->name, path);
        TRY(table_watch_file(s->h5->table, path));
        bytes -= (double)size;
    }
    return STATUS_OK;
}

// Looks where HDF5 does: at an absolute path, under HDF5_VDS_PREFIX, beside the virtual dataset's
// file, and in the working folder.
static hid_t open_source_file(hid_t virtual, const char *name) {
    if (strcmp(name, ".") == 0)
        return H5Iget_file_id(virtual);
    char parent[PATH_MAX] = "", resolved[PATH_MAX] = "";
    H5Fget_name(virtual, parent, sizeof parent);
    const char *prefix = getenv("HDF5_VDS_PREFIX"),
               *real = realpath(parent, resolved) ? dirname(resolved) : NULL;
    const char *const folders[] = {prefix, dirname(parent), ".", real};
    SCOPED_H5 access = h5_unlocked_access();
    hid_t file = name[0] == '/' ? H5Fopen(name, H5F_ACC_RDONLY, access) : H5I_INVALID_HID;
    for (int i = 0; i < LENGTH_OF(folders) && file < 0; i++) {
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folders[i] ? folders[i] : "",
                 name[0] == '/' ? strrchr(name, '/') + 1 : name);
        file = folders[i] ? H5Fopen(path, H5F_ACC_RDONLY, access) : H5I_INVALID_HID;
    }
    return file;
}

static bool holds_selection(hid_t source, hid_t selection, hssize_t count) {
    SCOPED_H5 space = H5Dget_space(source);
    hsize_t sizes[H5S_MAX_RANK], first[H5S_MAX_RANK], last[H5S_MAX_RANK];
    const int rank = H5Sget_simple_extent_dims(space, sizes, NULL);
    if (H5Sget_select_type(selection) != H5S_SEL_HYPERSLABS ||
        H5Sget_simple_extent_ndims(selection) != rank ||
        H5Sget_select_bounds(selection, first, last) < 0)
        return H5Sget_simple_extent_npoints(space) >= count;
    for (int i = 0; i < rank; i++)
        if (last[i] >= sizes[i])
            return false;
    return true;
}

// `count` is the number of values that it gives. For a source that may still grow it is negative,
// and becomes all that the source holds.
// NOLINTNEXTLINE(misc-no-recursion): a source may be virtual too
static Status check_source(const Storage *s, size_t i, hssize_t *count) {
    Table *table = s->h5->table;
    char path[PATH_MAX] = "", name[PATH_MAX] = "";
    H5Pget_virtual_filename(s->creation, i, path, sizeof path - 1);
    H5Pget_virtual_dsetname(s->creation, i, name, sizeof name - 1);
    // Numbered sources end the dataset at the first that is absent.
    if (strstr(path, "%b") || strstr(name, "%b"))
        return STATUS_OK;
    SCOPED_H5 file = open_source_file(s->id, path);
    SCOPED_H5 source = H5Dopen2(file, name, H5P_DEFAULT);
    SCOPED_H5 selection = H5Pget_virtual_srcspace(s->creation, i);
    if (source < 0 || (*count >= 0 && !holds_selection(source, selection, *count)))
        return REFUSE("%s: the virtual dataset '%s' takes values from %s:%s, %s; restore that "
                      "source, or make the dataset again",
                      table->path, s->name, path, name,
                      file < 0     ? "but that file cannot be opened"
                      : source < 0 ? "which is not there"
                                   : "which is too short");
    SCOPED_H5 space = H5Dget_space(source);
    *count = *count < 0 ? H5Sget_simple_extent_npoints(space) : *count;
    H5Fget_name(file, path, sizeof path);
    TRY(table_watch_file(table, path));
    return check_storage(s->h5, s->name, source, s->depth + 1);
}

// NOLINTNEXTLINE(misc-no-recursion)
static Status check_virtual(const Storage *s, double elements) {
    size_t count = 0;
    H5Pget_virtual_count(s->creation, &count);
    if (s->depth == DEEPEST_SOURCE)
        return REFUSE("%s: the virtual dataset '%s' is made of itself; make it again",
                      s->h5->table->path, s->name);
    double mapped = 0;
    bool can_grow = false, is_counted = true;
    for (size_t i = 0; i < count; i++) {
        SCOPED_H5 place = H5Pget_virtual_vspace(s->creation, i);
        hssize_t points = H5Sget_select_npoints(place);
        can_grow |= points < 0;
        TRY(check_source(s, i, &points));
        mapped += (double)points;
        is_counted &= points >= 0;
    }
    if (is_counted && mapped < elements)
        return refuse_holes(s, can_grow ? "it is virtual, and a source is shorter than the others"
                                        : "it is virtual, and they have no source");
    // Sources that are numbered, or are used only in part, do not show how much they give.
    if (can_grow && count > 1 && (!is_counted || mapped > elements))
        table_remark(s->h5->table,
                     "the sources of the virtual dataset '%s' can grow, and where one is shorter "
                     "than the others its fill value is read",
                     s->name);
    return STATUS_OK;
}

// NOLINTNEXTLINE(misc-no-recursion)
static Status check_storage(H5Table *h5, const char *name, hid_t dataset, int depth) {
    SCOPED_H5 creation = H5Dget_create_plist(dataset);
    SCOPED_H5 space = H5Dget_space(dataset);
    SCOPED_H5 type = H5Dget_type(dataset);
    const Storage s = {.h5 = h5,
                       .name = name,
                       .id = dataset,
                       .creation = creation,
                       .space = space,
                       .depth = depth};
    hsize_t sizes[H5S_MAX_RANK];
    double elements = 1;
    for (int i = H5Sget_simple_extent_dims(space, sizes, NULL) - 1; i >= 0; i--)
        elements *= (double)sizes[i];
    const H5D_layout_t layout = H5Pget_layout(creation);
    if (elements == 0)
        return STATUS_OK;
    if (layout == H5D_VIRTUAL || layout == H5D_CHUNKED)
        return layout == H5D_VIRTUAL ? check_virtual(&s, elements) : check_chunks(&s);
    if ((double)H5Dget_storage_size(dataset) < elements)
        return REFUSE(
            "%s: the values of '%s' were never written, or the file is damaged; save it again",
            h5->table->path, name);
    return check_external(&s, elements * (double)H5Tget_size(type));
}

Status hdf5_check_written(H5Table *h5, const Dataset *dataset) {
    // This walks the whole index of chunks and opens every source, so one rank does it for all.
    if (h5->table->comm.rank != 0)
        return STATUS_OK;
    char path[PATH_MAX] = "";
    H5Fget_name(dataset->id, path, sizeof path);
    if (strcmp(path, h5->file_path) != 0) // it is behind an external link
        TRY(table_watch_file(h5->table, path));
    return check_storage(h5, dataset->name, dataset->id, 0);
}

enum { PLACES = 17, ROWS_A_PLACE = 8, MAX_DATASETS = 32 };

// The first row of a place whose rows are all zeros, where other places have no such row; or -1.
static Status find_zero_rows(BinaryTable *binary, Slab *slab, bool only_ends, int64_t *row) {
    const int64_t last = binary->table->rows.total - ROWS_A_PLACE;
    int full = 0, mixed = 0;
    for (int place = 0; place < PLACES; place += only_ends ? PLACES - 1 : 1) {
        int zeros = 0;
        const int64_t first =
            last / (PLACES - 1) * place + (place == PLACES - 1 ? last % (PLACES - 1) : 0);
        for (int64_t done = 0; done < ROWS_A_PLACE; done += slab->count) {
            slab->first = first + done;
            slab->count = min_i64(slab->capacity, ROWS_A_PLACE - done);
            TRY(binary->load(binary, slab));
            for (const char *at = slab->data; at < slab->data + slab->count * slab->row_bytes;
                 at += slab->row_bytes)
                zeros += at[0] == 0 && memcmp(at, at + 1, slab->row_bytes - 1) == 0;
        }
        *row = zeros == ROWS_A_PLACE && *row < 0 ? first : *row;
        full += zeros == 0;
        mixed += zeros > 0 && zeros < ROWS_A_PLACE;
    }
    *row = full > 0 && mixed <= 2 ? *row : -1;
    return STATUS_OK;
}

// Space that was set aside and never filled cannot be told from zeros that were written, so a
// stretch of such rows among others gets a warning.
Status hdf5_look_for_zero_rows(H5Table *h5) {
    BinaryTable *binary = &h5->binary;
    Table *table = h5->table;
    struct {
        int64_t dataset, row;
    } found = {0, -1};
    Status status = STATUS_OK;
    const bool looks = table->comm.rank == 0 && table->rows.total >= 2 * ROWS_A_PLACE;
    for (int s = 0; looks && s < min_i64(h5->dataset_count, MAX_DATASETS) && found.row < 0 &&
                    status == STATUS_OK;
         s++) {
        const Dataset *dataset = &h5->datasets[found.dataset = s];
        SCOPED_H5 creation = H5Dget_create_plist(dataset->id);
        // Sorted labels and counts start with zeros, and a chunk is dear to unpack.
        if (dataset->row_axis == 0 && !dataset->holds_pointers && binary->slabs[s].row_bytes > 0 &&
            (dataset->width > 3 || H5Tget_class(dataset->memory_type) == H5T_FLOAT))
            status = find_zero_rows(binary, &binary->slabs[s], H5Pget_nfilters(creation) > 0,
                                    &found.row);
    }
    TRY(comm_agree(table->comm, status));
    comm_broadcast(table->comm, &found, sizeof found, 0);
    if (found.row >= 0)
        table_remark(table,
                     "'%s' has a stretch of rows that hold only zeros, such as row %s; unless they "
                     "are data, its writer did not finish",
                     h5->datasets[found.dataset].name, text_count(found.row + 1).text);
    return comm_agree(table->comm, arena_status(&table->arena));
}
