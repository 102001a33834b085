#include "job/checkpoint.h"

#include "store/checksum.h"
#include "store/h5_writer.h"
#include "store/json.h"

#include <string.h>
#include <unistd.h>

static const FileFormat format = {"checkpoint", 2};
enum { FORMAT_OF_0_1 = 1 };

Status checkpoint_refuse_damaged(const Checkpoint *checkpoint, const char *name) {
    return REFUSE("the checkpoint %s is damaged, in %s; delete it to start afresh",
                  checkpoint->path, name);
}

// The reader's own advice suits files that people edit.
static Status blame(const Checkpoint *checkpoint, const char *name, Status status) {
    return status == STATUS_BAD_INPUT ? checkpoint_refuse_damaged(checkpoint, name) : status;
}

static bool exists(Comm comm, const char *path) {
    return path && comm_any(comm, comm.rank == 0 && access(path, F_OK) == 0);
}

// A file that does not open is refused later, by checkpoint_open.
bool checkpoint_is_of_0_1(Comm comm, const char *path) {
    SCOPED(h5_reader_close) H5Reader reader = {0};
    return exists(comm, path) &&
           comm_any(comm, comm.rank == 0 && h5_reader_open(path, format, &reader) == STATUS_OK &&
                              reader.version == FORMAT_OF_0_1);
}

static Status open_for_resuming(Checkpoint *checkpoint, json_t *identity) {
    H5Reader *reader = &checkpoint->earlier;
    SCOPED_JSON *saved = NULL;
    TRY(h5_reader_open(checkpoint->path, format, reader));
    TRY(blame(checkpoint, "identity", h5_get_json(reader, "identity", &saved)));
    if (!json_is_object(saved))
        return checkpoint_refuse_damaged(checkpoint, "identity");
    if (reader->version != FORMAT_OF_0_1 || !h5_lacks(reader, "arrays"))
        TRY(blame(checkpoint, "arrays", h5_get_json(reader, "arrays", &checkpoint->listed)));
    if (reader->version != FORMAT_OF_0_1)
        return identity_require_same(checkpoint->path, saved, checkpoint->identity);
    return identity_require_same_in_0_1(checkpoint->path, saved, !checkpoint->listed, identity,
                                        &checkpoint->change);
}

void checkpoint_stop_resuming(Checkpoint *checkpoint) {
    h5_reader_close(&checkpoint->earlier);
    checkpoint->is_resuming = false;
}

Status checkpoint_open(Comm comm, const char *path, json_t *identity, json_t *provenance,
                       Checkpoint *checkpoint) {
    *checkpoint = (Checkpoint){.path = path,
                               .identity = json_deep_copy(identity),
                               .provenance = json_incref(provenance),
                               .restored = json_object(),
                               .state_version = 1};
    TRY(comm_agree(comm, checkpoint->identity && checkpoint->restored
                             ? STATUS_OK
                             : FAIL("out of memory while opening the checkpoint")));
    json_object_del(checkpoint->identity, IDENTITY_IN_0_1);
    checkpoint->is_resuming = exists(comm, path);
    if (!checkpoint->is_resuming)
        return STATUS_OK;
    TRY(comm_agree(comm, comm.rank == 0 ? open_for_resuming(checkpoint, identity) : STATUS_OK));
    comm_broadcast(comm, &checkpoint->change, sizeof checkpoint->change, 0);
    if (checkpoint->change != SAME_METHOD)
        checkpoint_stop_resuming(checkpoint);
    return STATUS_OK;
}

// An array that was saved and has gone missing must not pass for one that was never reached.
static bool was_saved(const Checkpoint *checkpoint, const char *name) {
    return json_object_get(checkpoint->listed, name) || !h5_lacks(&checkpoint->earlier, name);
}

bool checkpoint_will_restore(Comm comm, const Checkpoint *checkpoint, const char *name) {
    return checkpoint->is_resuming && !json_object_get(checkpoint->restored, name) &&
           comm_any(comm, comm.rank == 0 && was_saved(checkpoint, name));
}

static Status restore_shared(Comm comm, const Checkpoint *checkpoint, const KeptArray *array) {
    TRY(comm_agree(comm, comm.rank == 0 ? h5_get_array(&checkpoint->earlier, array->name,
                                                       array->shape, array->values)
                                        : STATUS_OK));
    comm_broadcast(comm, array->values, array_bytes(array->shape), 0);
    return STATUS_OK;
}

static Status read_rows(Checkpoint *checkpoint, const KeptArray *array, RowRange rows) {
    if (checkpoint->earlier.file <= 0)
        TRY(h5_reader_open(checkpoint->path, format, &checkpoint->earlier));
    return h5_get_rows(&checkpoint->earlier, array->name, array->shape, rows.first, rows.count,
                       array->values);
}

static Status restore_rows(Comm comm, Checkpoint *checkpoint, const KeptArray *array) {
    const RowRange rows = range_of_rank(comm, array->shape.sizes[0]);
    const bool reads = comm.rank == 0 || rows.count > 0;
    TRY(comm_agree(comm, reads ? read_rows(checkpoint, array, rows) : STATUS_OK));
    const int64_t row_bytes = array_row_bytes(array->shape);
    uint32_t checksum =
        checksum_within_whole(checksum_add(0, array->values, rows.count * row_bytes),
                              (rows.total - rows.first - rows.count) * row_bytes);
    checksums_join(comm, &checksum, 1);
    return comm_agree(comm, comm.rank == 0 ? h5_verify(&checkpoint->earlier, array->name, checksum)
                                           : STATUS_OK);
}

// On rank 0. The list has a checksum, so a dataset that contradicts it is damaged, not outdated.
static bool is_outdated(const Checkpoint *checkpoint, const KeptArray *array) {
    const json_t *entry = json_object_get(checkpoint->listed, array->name);
    if (!json_is_object(entry)) // release 0.1 listed only names
        return array->version != 1 ||
               h5_has_other_shape(&checkpoint->earlier, array->name, array->shape);
    const json_t *sizes = json_object_get(entry, "shape");
    bool fits = json_number_at(entry, "version") == array->version &&
                json_array_size(sizes) == (size_t)array->shape.rank;
    for (int i = 0; i < array->shape.rank; i++)
        fits &= json_integer_value(json_array_get(sizes, i)) == array->shape.sizes[i];
    return !fits;
}

static json_t *list_entry(const KeptArray *array) {
    json_t *sizes = json_array();
    for (int i = 0; i < array->shape.rank; i++)
        if (json_array_append_new(sizes, json_integer(array->shape.sizes[i])) != 0)
            json_release(&sizes);
    return json_pack("{s:i, s:o}", "version", array->version, "shape", sizes);
}

static size_t own_bytes(Comm comm, const KeptArray *array) {
    return array->by_rows
               ? range_of_rank(comm, array->shape.sizes[0]).count * array_row_bytes(array->shape)
               : array_bytes(array->shape);
}

// Large arrays mostly start as zeros, which need no copy.
static Status remember_fresh_values(Comm comm, Checkpoint *checkpoint, KeptArray *array) {
    const size_t bytes = own_bytes(comm, array);
    const char *values = array->values;
    array->is_restored = true;
    if (bytes > 0 && (values[0] != 0 || memcmp(values, values + 1, bytes - 1) != 0)) {
        array->fresh_values = arena_alloc(&checkpoint->fresh_values, 1, bytes);
        TRY(arena_status(&checkpoint->fresh_values));
        memcpy(array->fresh_values, values, bytes);
    }
    return json_object_set_new(checkpoint->restored, array->name, json_true()) == 0
               ? STATUS_OK
               : FAIL("out of memory while reading the checkpoint");
}

// What is kept later may depend on this state, so nothing more is restored.
static void give_up_state(Comm comm, Checkpoint *checkpoint) {
    for (int i = checkpoint->state_start; i < checkpoint->array_count; i++) {
        const KeptArray *array = &checkpoint->arrays[i];
        const size_t bytes = array->is_restored ? own_bytes(comm, array) : 0;
        if (array->fresh_values)
            memcpy(array->values, array->fresh_values, bytes);
        else if (bytes > 0)
            memset(array->values, 0, bytes);
    }
    checkpoint_stop_resuming(checkpoint);
}

Status checkpoint_keep(Comm comm, Checkpoint *checkpoint, KeptArray array) {
    if (!checkpoint->path)
        return STATUS_OK;
    if (checkpoint->array_count == CHECKPOINT_MAX_ARRAYS)
        return FAIL("a checkpoint holds at most %d arrays", CHECKPOINT_MAX_ARRAYS);
    KeptArray *kept = &checkpoint->arrays[checkpoint->array_count++];
    *kept = array;
    kept->version = checkpoint->state_version;
    if (!checkpoint_will_restore(comm, checkpoint, kept->name))
        return STATUS_OK;
    if (comm_any(comm, comm.rank == 0 && is_outdated(checkpoint, kept))) {
        give_up_state(comm, checkpoint);
        return STATUS_OK;
    }
    TRY(comm_agree(comm, remember_fresh_values(comm, checkpoint, kept)));
    return blame(checkpoint, kept->name,
                 kept->by_rows ? restore_rows(comm, checkpoint, kept)
                               : restore_shared(comm, checkpoint, kept));
}

Status checkpoint_save(Comm comm, Checkpoint *checkpoint) {
    checkpoint_stop_resuming(checkpoint);
    SCOPED(h5_writer_discard) H5Writer writer = {0};
    SCOPED_JSON *list = json_object();
    TRY(h5_writer_begin(comm, checkpoint->path, format, checkpoint->provenance, &writer));
    h5_put_json(&writer, "identity", checkpoint->identity);
    for (int i = 0; i < checkpoint->array_count; i++) {
        const KeptArray *array = &checkpoint->arrays[i];
        if (json_object_set_new(list, array->name, list_entry(array)) != 0)
            json_release(&list);
        if (array->by_rows)
            h5_put_rows(&writer, array->name, array->shape,
                        range_of_rank(comm, array->shape.sizes[0]), array->values);
        else
            h5_put_array(&writer, array->name, array->shape, array->values);
    }
    h5_put_json(&writer, "arrays", list);
    return h5_writer_commit(&writer, NULL);
}

void checkpoint_remove(Comm comm, Checkpoint *checkpoint) {
    checkpoint_stop_resuming(checkpoint);
    // A link stays, as it does when the checkpoint is saved through it.
    char resolved[PATH_MAX];
    if (checkpoint->path && comm.rank == 0 && path_resolve(checkpoint->path, resolved))
        unlink(resolved);
}

void checkpoint_close(Checkpoint *checkpoint) {
    h5_reader_close(&checkpoint->earlier);
    json_decref(checkpoint->identity);
    json_decref(checkpoint->provenance);
    json_decref(checkpoint->listed);
    json_decref(checkpoint->restored);
    arena_release(&checkpoint->fresh_values);
    *checkpoint = (Checkpoint){0};
}
