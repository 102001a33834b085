// The checksums of the tables that we write. HDF5 guards a file's structure but not its strings, so
// each dataset has a second one, of the file's format and the names of its columns.
#include "table/hdf5/reader.h"

#include "store/checksum.h"

#include <string.h>

// Small enough to stay in cache between the reading and the sum.
enum { PIECE_BYTES = 1 << 18 };

uint32_t checksum_add_name(uint32_t checksum, const char *name) {
    return checksum_add(checksum, name, (int64_t)strlen(name) + 1);
}

static Status verify_names(const H5Table *h5, const Dataset *dataset, const char *format) {
    SCOPED_ARENA(scratch);
    Names names = attribute_names(dataset->id, "column", &scratch);
    if (names.count == 0)
        names = attribute_names(dataset->id, "columns", &scratch);
    if (names.count == 0 && dataset->rank == 2)
        names = dataset_names(h5->file, "columns", NULL, &scratch);
    TRY(arena_status(&scratch));
    uint32_t checksum = checksum_add_name(0, format);
    for (int i = 0; i < names.count; i++)
        checksum = checksum_add_name(checksum, names.names[i]);
    return checksum_require(h5->file_path, dataset->id, NAMES_CHECKSUM, checksum);
}

static bool has_checksum(const Dataset *dataset) {
    return !dataset->holds_pointers && H5Aexists(dataset->id, VALUES_CHECKSUM) != 0;
}

// What this rank's rows contribute.
static Status sum_own_rows(const H5Table *h5, const Dataset *dataset, uint32_t *checksum) {
    const RowRange own = range_of_rank(h5->table->comm, dataset->sizes[0]);
    int64_t row_bytes = (int64_t)H5Tget_size(dataset->memory_type);
    for (int i = 1; i < dataset->rank; i++)
        row_bytes *= dataset->sizes[i];
    const int64_t step = min_i64(PIECE_BYTES / max_i64(row_bytes, 1) + 1, own.count);
    SCOPED_ARENA(scratch);
    char *piece = arena_alloc(&scratch, step, row_bytes);
    TRY(arena_status(&scratch));
    for (int64_t done = 0; done < own.count; done += step) {
        const int64_t count = min_i64(step, own.count - done);
        const char *failure =
            h5_read_slab(dataset->id, dataset->memory_type, 0, own.first + done, count, piece);
        if (failure)
            return REFUSE("%s is damaged: cannot read '%s' (%s); copy or save it again",
                          h5->file_path, dataset->name, failure);
        *checksum = checksum_add(*checksum, piece, count * row_bytes);
    }
    *checksum = checksum_within_whole(*checksum, (own.total - own.first - own.count) * row_bytes);
    return STATUS_OK;
}

static Status sum_datasets(const H5Table *h5, uint32_t *checksums) {
    for (int i = 0; i < h5->dataset_count; i++)
        if (has_checksum(&h5->datasets[i]))
            TRY(sum_own_rows(h5, &h5->datasets[i], &checksums[i]));
    return STATUS_OK;
}

static Status compare(const H5Table *h5, const uint32_t *checksums, Arena *arena) {
    const char *format = attribute_text(h5->file, "format", arena);
    TRY(arena_status(arena));
    for (int i = 0; i < h5->dataset_count; i++) {
        const Dataset *dataset = &h5->datasets[i];
        if (has_checksum(dataset))
            TRY(checksum_require(h5->file_path, dataset->id, VALUES_CHECKSUM, checksums[i]));
        if (H5Aexists(dataset->id, NAMES_CHECKSUM) != 0)
            TRY(verify_names(h5, dataset, format));
    }
    return STATUS_OK;
}

Status hdf5_verify(const H5Table *h5) {
    const Comm comm = h5->table->comm;
    // Not the attribute `format`, since damage to the strings would then switch the checks off.
    if (!comm_any(comm, H5Aexists(h5->file, "format_version") != 0))
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    uint32_t *checksums = ARENA_ARRAY(&scratch, uint32_t, h5->dataset_count);
    TRY(comm_agree(comm, checksums ? sum_datasets(h5, checksums) : arena_status(&scratch)));
    checksums_join(comm, checksums, h5->dataset_count);
    return comm_agree(comm, comm.rank == 0 ? compare(h5, checksums, &scratch) : STATUS_OK);
}
