#include "mmd/encoded_pair.h"

#include "mmd/bandwidth.h"

Status encoded_pair_create(Job *job, const Frame *train, const Frame *test, uint64_t seed,
                           Bandwidths *bandwidths, Arena *arena, EncodedPair *pair) {
    SCOPED_ARENA(scratch);
    FeatureView view = {0};
    const RowMatrix plain[] = {frame_features(train, view, &scratch),
                               frame_features(test, view, &scratch)};
    float *centre = ARENA_ARRAY(arena, float, train->encoder->feature_count);
    RowMatrix *centred = ARENA_ARRAY(arena, RowMatrix, 2);
    TRY(comm_agree(job->comm, arenas_status(&scratch, arena)));
    TRY(bandwidth_settle(job, &plain[0], &plain[1], seed, bandwidths, centre));
    view.centre = centre;
    centred[0] = frame_features(train, view, arena);
    centred[1] = frame_features(test, view, arena);
    *pair = (EncodedPair){.encoder = train->encoder,
                          .frames = {train, test},
                          .train = &centred[0],
                          .test = &centred[1],
                          .centre = centre,
                          .seed = seed};
    return comm_agree(job->comm, arena_status(arena));
}
