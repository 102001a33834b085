#include "job/checkpoint.h"

#include "job/settings.h"
#include "store/checksum.h"
#include "store/h5_writer.h"
#include "store/json.h"

#include <unistd.h>

static const FileFormat format = {"checkpoint", 1};

// A key of the identity, which stays through later saves. Release 0.1 had other defaults.
static const char BEGUN_BY_0_1[] = "begun by release 0.1";

Status checkpoint_refuse_damaged(const Checkpoint *checkpoint, const char *name) {
    return REFUSE("the checkpoint %s is damaged, in %s; delete it to start afresh",
                  checkpoint->path, name);
}

// The reader's own advice suits files that people edit.
static Status blame(const Checkpoint *checkpoint, const char *name, Status status) {
    return status == STATUS_BAD_INPUT ? checkpoint_refuse_damaged(checkpoint, name) : status;
}

static Status mark_as_begun_by_0_1(json_t *settings) {
    return json_object_set_new(settings, BEGUN_BY_0_1, json_true()) == 0
               ? STATUS_OK
               : FAIL("out of memory while opening the checkpoint");
}

static Status open_earlier(Checkpoint *checkpoint, json_t **settings) {
    H5Reader *reader = &checkpoint->earlier;
    TRY(h5_reader_open(checkpoint->path, format, reader));
    TRY(blame(checkpoint, "identity", h5_get_json(reader, "identity", settings)));
    if (!json_is_object(*settings))
        return checkpoint_refuse_damaged(checkpoint, "identity");
    if (h5_lacks(reader, "arrays"))
        return mark_as_begun_by_0_1(*settings);
    return blame(checkpoint, "arrays", h5_get_json(reader, "arrays", &checkpoint->listed));
}

static bool exists(Comm comm, const char *path) {
    return path && comm_any(comm, comm.rank == 0 && access(path, F_OK) == 0);
}

Status checkpoint_saved_settings(Comm comm, const char *path, json_t **settings) {
    *settings = NULL;
    if (!exists(comm, path))
        return STATUS_OK;
    SCOPED(checkpoint_close) Checkpoint checkpoint = {.path = path};
    TRY(comm_agree(comm, comm.rank == 0 ? open_earlier(&checkpoint, settings) : STATUS_OK));
    TRY(json_broadcast(comm, settings));
    if (!json_object_get(*settings, BEGUN_BY_0_1))
        json_release(settings);
    return STATUS_OK;
}

static Status open_for_resuming(Checkpoint *checkpoint) {
    SCOPED_JSON *saved = NULL;
    TRY(open_earlier(checkpoint, &saved));
    if (json_object_get(saved, BEGUN_BY_0_1))
        TRY(mark_as_begun_by_0_1(checkpoint->identity));
    return settings_require_same(checkpoint->path, saved, checkpoint->identity);
}

Status checkpoint_open(Comm comm, const char *path, json_t *identity, json_t *provenance,
                       Checkpoint *checkpoint) {
    *checkpoint = (Checkpoint){.path = path,
                               .identity = json_deep_copy(identity),
                               .provenance = json_incref(provenance),
                               .restored = json_object()};
    TRY(comm_agree(comm, checkpoint->identity && checkpoint->restored
                             ? STATUS_OK
                             : FAIL("out of memory while opening the checkpoint")));
    checkpoint->is_resuming = exists(comm, path);
    if (!checkpoint->is_resuming)
        return STATUS_OK;
    return comm_agree(comm, comm.rank == 0 ? open_for_resuming(checkpoint) : STATUS_OK);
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
    uint32_t checksum = checksum_of_rows(rows, array_row_bytes(array->shape), array->values);
    checksums_join(comm, &checksum, 1);
    return comm_agree(comm, comm.rank == 0 ? h5_verify(&checkpoint->earlier, array->name, checksum)
                                           : STATUS_OK);
}

Status checkpoint_keep(Comm comm, Checkpoint *checkpoint, KeptArray array) {
    if (!checkpoint->path)
        return STATUS_OK;
    if (checkpoint->array_count == CHECKPOINT_MAX_ARRAYS)
        return FAIL("a checkpoint holds at most %d arrays", CHECKPOINT_MAX_ARRAYS);
    checkpoint->arrays[checkpoint->array_count++] = array;
    if (!checkpoint_will_restore(comm, checkpoint, array.name))
        return STATUS_OK;
    TRY(comm_agree(comm, json_object_set_new(checkpoint->restored, array.name, json_true()) == 0
                             ? STATUS_OK
                             : FAIL("out of memory while reading the checkpoint")));
    return blame(checkpoint, array.name,
                 array.by_rows ? restore_rows(comm, checkpoint, &array)
                               : restore_shared(comm, checkpoint, &array));
}

void checkpoint_forget(Checkpoint *checkpoint, int count) {
    checkpoint->array_count = count;
}

static void stop_resuming(Checkpoint *checkpoint) {
    h5_reader_close(&checkpoint->earlier);
    checkpoint->is_resuming = false;
}

Status checkpoint_save(Comm comm, Checkpoint *checkpoint) {
    stop_resuming(checkpoint);
    SCOPED(h5_writer_discard) H5Writer writer = {0};
    SCOPED_JSON *names = json_object();
    TRY(h5_writer_begin(comm, checkpoint->path, format, checkpoint->provenance, &writer));
    h5_put_json(&writer, "identity", checkpoint->identity);
    for (int i = 0; i < checkpoint->array_count; i++) {
        const KeptArray *array = &checkpoint->arrays[i];
        if (json_object_set_new(names, array->name, json_true()) != 0)
            json_release(&names);
        if (array->by_rows)
            h5_put_rows(&writer, array->name, array->shape,
                        range_of_rank(comm, array->shape.sizes[0]), array->values);
        else
            h5_put_array(&writer, array->name, array->shape, array->values);
    }
    h5_put_json(&writer, "arrays", names);
    return h5_writer_commit(&writer);
}

void checkpoint_remove(Comm comm, Checkpoint *checkpoint) {
    stop_resuming(checkpoint);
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
    *checkpoint = (Checkpoint){0};
}
