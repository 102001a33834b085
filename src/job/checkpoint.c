#include "job/checkpoint.h"

#include "store/h5_writer.h"
#include "store/json.h"

#include <unistd.h>

static const FileFormat format = {"checkpoint", 1};

enum { NAMES_SIZE = 512 };

// Names them all, because one cause can change several: other data gives another median bandwidth.
static int list_differences(json_t *a, const json_t *b, char names[NAMES_SIZE]) {
    const char *key;
    json_t *value;
    int count = 0, used = 0;
    json_object_foreach(a, key, value) {
        if (used < NAMES_SIZE && !json_equal(value, json_object_get(b, key)))
            used += snprintf(names + used, NAMES_SIZE - used, "%s\"%s\"", count++ ? ", " : "", key);
    }
    return count;
}

static Status open_earlier(Checkpoint *checkpoint) {
    TRY(h5_reader_open(checkpoint->path, format, &checkpoint->earlier));
    SCOPED_JSON *saved = NULL;
    TRY(h5_get_json(&checkpoint->earlier, "identity", &saved));
    // Only saved keys are compared, so a setting that a later release adds refuses no old file.
    char names[NAMES_SIZE];
    const int count = list_differences(saved, checkpoint->identity, names);
    if (count > 0)
        return REFUSE("the checkpoint %s belongs to another job: its %s differ%s; repeat that "
                      "job's command, or delete the checkpoint to start afresh",
                      checkpoint->path, names, count == 1 ? "s" : "");
    return STATUS_OK;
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
    if (!comm_any(comm, comm.rank == 0 && access(path, F_OK) == 0))
        return STATUS_OK;
    return comm_agree(comm, open_earlier(checkpoint));
}

static RowRange rows_held(Comm comm, const KeptArray *array) {
    const int64_t total = array->shape.sizes[0];
    return array->by_rows ? range_of_rank(comm, total) : (RowRange){total, 0, total};
}

static Status restore(Comm comm, Checkpoint *checkpoint, const KeptArray *array) {
    if (!h5_has(&checkpoint->earlier, array->name) ||
        json_object_get(checkpoint->restored, array->name))
        return STATUS_OK;
    if (json_object_set_new(checkpoint->restored, array->name, json_true()) != 0)
        return FAIL("out of memory while reading the checkpoint");
    const RowRange rows = rows_held(comm, array);
    return h5_get_rows(&checkpoint->earlier, array->name, array->shape, rows.first, rows.count,
                       array->values);
}

Status checkpoint_keep(Comm comm, Checkpoint *checkpoint, KeptArray array) {
    if (!checkpoint->path)
        return STATUS_OK;
    if (checkpoint->array_count == CHECKPOINT_MAX_ARRAYS)
        return FAIL("a checkpoint holds at most %d arrays", CHECKPOINT_MAX_ARRAYS);
    checkpoint->arrays[checkpoint->array_count++] = array;
    return comm_agree(comm, restore(comm, checkpoint, &array));
}

void checkpoint_forget(Checkpoint *checkpoint, int count) {
    checkpoint->array_count = count;
}

Status checkpoint_save(Comm comm, Checkpoint *checkpoint) {
    h5_reader_close(&checkpoint->earlier);
    SCOPED(h5_writer_discard) H5Writer writer = {0};
    TRY(h5_writer_begin(comm, checkpoint->path, format, checkpoint->provenance, &writer));
    h5_put_json(&writer, "identity", checkpoint->identity);
    for (int i = 0; i < checkpoint->array_count; i++) {
        const KeptArray *array = &checkpoint->arrays[i];
        if (array->by_rows)
            h5_put_rows(&writer, array->name, array->shape, rows_held(comm, array), array->values);
        else
            h5_put_array(&writer, array->name, array->shape, array->values);
    }
    return h5_writer_commit(&writer);
}

void checkpoint_remove(Comm comm, Checkpoint *checkpoint) {
    h5_reader_close(&checkpoint->earlier);
    if (checkpoint->path && comm.rank == 0)
        unlink(checkpoint->path);
}

void checkpoint_close(Checkpoint *checkpoint) {
    h5_reader_close(&checkpoint->earlier);
    json_decref(checkpoint->identity);
    json_decref(checkpoint->provenance);
    json_decref(checkpoint->restored);
    *checkpoint = (Checkpoint){0};
}
