#include "commands/kmm/study.h"

#include "commands/shared/cluster_column.h"

#define AT(member) offsetof(EstimateOptions, member)

const Option estimate_options[] = {
    {"quantiles", OPTION_REALS, AT(quantiles), "P,Q", .min = ABOVE_ZERO, .max = 1,
     .help = "Estimate these quantiles of the numeric outcomes too, such as 0.5,0.9"},
    {"interval", OPTION_CHOICE, AT(interval), INTERVAL_NAMES,
     .help = "Whether intervals are for the population that the target's rows were drawn from (the "
             "default), or for those very rows"},
    {"strata", OPTION_TEXT, AT(strata), "COLUMN",
     .help = "The strata within which the training rows or their clusters were drawn"},
    {0}};

static Status check_quantiles(NumberList quantiles, const Outcomes *outcomes) {
    bool has_number = false;
    for (int k = 0; k < outcomes->count; k++)
        has_number |= !outcomes->of[k].is_share;
    if (quantiles.count > 0 && !has_number)
        return REFUSE("--quantiles needs an outcome of numbers, and '%s' has only shares",
                      outcomes->of->column_name);
    for (int q = 0; q < quantiles.count; q++) {
        if (quantiles.values[q] == 1)
            return REFUSE(
                "--quantiles lie between 0 and 1; no sample can estimate the largest value");
        for (int earlier = 0; earlier < q; earlier++)
            if (quantiles.values[earlier] == quantiles.values[q])
                return REFUSE("--quantiles names %g twice", quantiles.values[q]);
    }
    return STATUS_OK;
}

Status study_read_outcomes(const Job *job, const EstimateOptions *options, Names names,
                           Names categorical, Inputs *inputs, Outcomes *outcomes) {
    const char *idle = options->quantiles.count > 0         ? "--quantiles"
                       : options->strata                    ? "--strata"
                       : options->interval == INTERVAL_ROWS ? "--interval"
                                                            : NULL;
    if (names.count == 0)
        return idle ? REFUSE("%s bears on estimates alone, so it needs --outcome", idle)
                    : STATUS_OK;
    TRY(outcomes_read(job, &inputs->train, names, categorical, options->strata, &inputs->arena,
                      outcomes));
    return check_quantiles(options->quantiles, outcomes);
}

Status study_nest_clusters(const Job *job, const EstimateOptions *options, Inputs *inputs) {
    for (int side = 0; side < 2 && options->strata; side++) {
        const Table *table = side == 0 ? &inputs->train : &inputs->test;
        RowMatrix *cells = &inputs->frames[side].cells;
        const int column = cells->clusters ? table_find(table, options->strata) : -1;
        if (column < 0)
            continue;
        uint32_t *nested = ARENA_ARRAY(&inputs->arena, uint32_t, table->rows.count);
        TRY(comm_agree(job->comm, arena_status(&inputs->arena)));
        int64_t missing;
        TRY(cluster_column_read(table, side, column, table->rows.total, nested, &missing));
        for (int64_t i = 0; i < table->rows.count; i++) {
            const bool has_stratum = nested[i] != lone_row_hash(side, table->rows.first + i);
            nested[i] = (uint32_t)mix_bits((uint64_t)(has_stratum ? nested[i] : 0) << 32 |
                                           cells->clusters[i]);
        }
        cells->clusters = nested;
    }
    return STATUS_OK;
}

StudySize study_size(const Inputs *inputs, const Outcomes *outcomes, bool names_clusters,
                     int ranks) {
    const double rows = (double)inputs->train.rows.total,
                 own = (double)divide_up(inputs->train.rows.total + inputs->test.rows.total, ranks);
    double clusters = inputs->clusters.of[0].census.count + inputs->clusters.of[1].census.count;
    clusters = clusters == 0 && names_clusters ? rows / 2 : clusters;
    return (StudySize){&inputs->encoder, outcomes, rows, own, clusters / ranks};
}

void study_forecast(Run *run, const EstimateOptions *options, const Inputs *inputs,
                    const Outcomes *outcomes, int arms) {
    if (outcomes->count == 0)
        return;
    const int ranks = (int)run->planned_ranks;
    const StudySize size = study_size(inputs, outcomes, false, ranks);
    // A quantile takes about three times as many passes over the rows as a mean.
    const Phase phase = {
        .name = "estimates",
        .seconds = estimates_seconds(size, arms * (1 + 3 * options->quantiles.count), ranks)};
    run_forecast(run, 8 * size.rows / ranks + estimates_bytes(size), &phase, 1);
}
