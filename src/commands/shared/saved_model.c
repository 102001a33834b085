#include "commands/shared/saved_model.h"

Status saved_model_load(Comm comm, const char *path, SavedModel *saved) {
    saved->gives_weights = weight_model_type_of(comm, path) != NULL;
    return saved->gives_weights ? weight_model_load(comm, path, &saved->weighting)
                                : model_load(comm, path, &saved->network);
}

void saved_model_release(SavedModel *saved) {
    stored_model_release(&saved->network);
    stored_weight_model_release(&saved->weighting);
}
