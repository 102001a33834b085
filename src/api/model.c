// A model handle holds a model file's bytes, and what was read from them. So a model that has just
// been trained predicts exactly as it will after it is saved and loaded.
#include "api/entry.h"
#include "api/handles.h"
#include "store/h5_trial.h"
#include "store/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

// HDF5 files are written and read by name, so bytes pass through one in a folder of its own.
typedef struct {
    char folder[PATH_MAX - 16], path[PATH_MAX];
} ScratchFile;

static Status scratch_create(ScratchFile *scratch) {
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : P_tmpdir;
    snprintf(scratch->folder, sizeof scratch->folder, "%s/mmd_dist-XXXXXX", parent);
    if (!mkdtemp(scratch->folder))
        return FAIL("cannot keep a model in %s for a moment: %s; set TMPDIR", parent,
                    strerror(errno));
    snprintf(scratch->path, sizeof scratch->path, "%s/model.h5", scratch->folder);
    return STATUS_OK;
}

static void scratch_remove(ScratchFile *scratch) {
    if (scratch->path[0]) {
        unlink(scratch->path);
        rmdir(scratch->folder);
    }
}

static Status read_bytes(const char *path, mmd_dist_model *model) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return REFUSE("cannot read %s: %s", path, strerror(errno));
    struct stat facts;
    model->size = fstat(fileno(file), &facts) == 0 ? facts.st_size : 0;
    model->bytes = ARENA_ARRAY(&model->arena, char, model->size + 1);
    Status status = arena_status(&model->arena);
    if (model->bytes && (int64_t)fread(model->bytes, 1, model->size + 1, file) != model->size)
        status = REFUSE("%s changed while it was read; load it again", path);
    fclose(file);
    return status;
}

static Status write_bytes(const mmd_dist_model *model, const char *path) {
    SCOPED(output_discard) Output output = {0};
    TRY(output_begin(comm_wrap(MPI_COMM_SELF), path, &output));
    output_write_at(&output, 0, model->bytes, model->size);
    return output_commit(&output, NULL);
}

// Reads the file at `path`, and its bytes too unless the model has them.
static Status read_model(const char *path, mmd_dist_model *model) {
    TRY(saved_model_load(comm_wrap(MPI_COMM_SELF), path, &model->saved));
    if (!model->bytes)
        TRY(read_bytes(path, model));
    model->fingerprint = crc32_z(0, (const Bytef *)model->bytes, model->size);
    SCOPED_JSON *target = model->saved.gives_weights
                              ? json_null()
                              : target_to_json(&model->saved.network.model.target);
    model->target = json_dumps(target, JSON_ENCODE_ANY);
    return model->target ? STATUS_OK : FAIL("out of memory for a model");
}

static Status read_own_bytes(mmd_dist_model *model) {
    SCOPED(scratch_remove) ScratchFile scratch = {0};
    TRY(scratch_create(&scratch));
    TRY(write_bytes(model, scratch.path));
    return read_model(scratch.path, model);
}

static Status model_create(mmd_dist_model **model) {
    *model = calloc(1, sizeof **model);
    return *model ? STATUS_OK : FAIL("out of memory for a model");
}

static Status save_and_read(const Runner *runner, mmd_dist_model *model) {
    SCOPED(scratch_remove) ScratchFile scratch = {0};
    TRY(scratch_create(&scratch));
    TRY(runner->command->save_model(comm_wrap(MPI_COMM_SELF), &runner->run, runner->state,
                                    scratch.path));
    return read_model(scratch.path, model);
}

Status model_of_result(const Runner *runner, mmd_dist_model **made) {
    const Comm comm = runner->run.job.comm;
    const Status created = model_create(made), agreed = comm_agree(comm, created);
    if (created != STATUS_OK || agreed != STATUS_OK)
        return agreed;
    mmd_dist_model *model = *made;
    h5_trials_enable(false);
    TRY(comm_agree(comm, comm.rank == 0 ? save_and_read(runner, model) : STATUS_OK));
    TRY(comm_broadcast_bytes(comm, 0, &model->arena, &model->bytes, &model->size));
    return comm_agree(comm, comm.rank == 0 ? STATUS_OK : read_own_bytes(model));
}

// From the path, or else from the bytes.
static Status load(const char *path, const void *bytes, int64_t size, mmd_dist_model **model) {
    SCOPED(entry_end) Entry entry = {0};
    if (!model)
        return REFUSE("a new model needs somewhere to store its handle");
    *model = NULL;
    if (!path && (!bytes || size < 1))
        return REFUSE("a model needs a path, or some bytes");
    TRY(entry_begin(MPI_COMM_SELF, &entry));
    TRY(model_create(model));
    if (path)
        return read_model(path, *model);
    (*model)->size = size;
    (*model)->bytes = ARENA_ARRAY(&(*model)->arena, char, size);
    TRY(arena_status(&(*model)->arena));
    memcpy((*model)->bytes, bytes, size);
    return read_own_bytes(*model);
}

static mmd_dist_status keep_if_whole(Status status, mmd_dist_model **model) {
    if (status != STATUS_OK)
        mmd_dist_model_destroy(model);
    return (mmd_dist_status)status;
}

mmd_dist_status mmd_dist_model_load(const char *path, mmd_dist_model **model) {
    return keep_if_whole(load(path, NULL, 0, model), model);
}

mmd_dist_status mmd_dist_model_from_bytes(const void *bytes, int64_t size, mmd_dist_model **model) {
    return keep_if_whole(load(NULL, bytes, size, model), model);
}

static Status save(const mmd_dist_model *model, const char *path) {
    SCOPED(entry_end) Entry entry = {0};
    if (!model || !path)
        return REFUSE("mmd_dist_model_save needs a model and a path");
    TRY(entry_begin(MPI_COMM_SELF, &entry));
    TRY(output_check_writable(entry.comm, path));
    return write_bytes(model, path);
}

mmd_dist_status mmd_dist_model_save(const mmd_dist_model *model, const char *path) {
    return (mmd_dist_status)save(model, path);
}

const void *mmd_dist_model_bytes(const mmd_dist_model *model, int64_t *size) {
    if (size)
        *size = model ? model->size : 0;
    return model ? model->bytes : NULL;
}

const char *mmd_dist_model_target(const mmd_dist_model *model) {
    return model ? model->target : NULL;
}

void mmd_dist_model_destroy(mmd_dist_model **model) {
    if (model && *model) {
        saved_model_release(&(*model)->saved);
        arena_release(&(*model)->arena);
        free((*model)->target);
        free(*model);
        *model = NULL;
    }
}
