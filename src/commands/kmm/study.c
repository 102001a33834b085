#include "commands/kmm/study.h"

const Option estimate_options[] = {{0}};

Status study_read_outcomes(const Job *job, const EstimateOptions *options, Names names,
                           Names categorical, Inputs *inputs, Outcomes *outcomes) {
    (void)options;
    if (names.count == 0)
        return STATUS_OK;
    return outcomes_read(job, &inputs->train, names, categorical, &inputs->arena, outcomes);
}
