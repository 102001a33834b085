#include "train/detect/suspicion.h"

#include "train/detect/align.h"
#include "train/detect/drift.h"

Status suspicion_find(Comm comm, const TrainingData *data, uint64_t seed, const BinnedPair *pair,
                      Arena *arena, Suspicion *suspicion) {
    SCOPED_ARENA(scratch);
    bool *has_moved = ARENA_ARRAY(&scratch, bool, pair->column_count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    Drift drift = comm.rank == 0 ? drift_find(pair, has_moved) : (Drift){0};
    comm_broadcast(comm, &drift, sizeof drift, 0);
    comm_broadcast(comm, has_moved, pair->column_count, 0);
    *suspicion = (Suspicion){.left_partners = drift.moved_alone};
    // Columns that move together show other rows.
    if (!drift.moved_alone && drift.moved_count > 1)
        return STATUS_OK;
    for (int c = 0; c < pair->column_count; c++) {
        has_moved[c] &=
            !column_is_category(&data->layout.columns[c]) && !training_data_is_drifted(data, c);
        if (has_moved[c] && suspicion->count++ < MAX_NAMED_SUSPECTS)
            suspicion->named[suspicion->count - 1] = c;
    }
    if (suspicion->count == 0 || !drift.is_clear)
        return STATUS_OK;
    return realignment_fit(comm, data, seed, pair, has_moved, arena, &suspicion->realignment);
}
