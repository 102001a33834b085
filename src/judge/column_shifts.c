#include "judge/column_shifts.h"

#include "judge/balance.h"
#include "store/json.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    int source, shown_feature, least_balanced_feature;
    double shift, weighted_shift;
} Ranking;

static MeanAndVariance in_original_units(MeanAndVariance encoded, const Feature *feature,
                                         double centre) {
    return (MeanAndVariance){feature->offset + feature->scale * (encoded.mean + centre),
                             square(feature->scale) * encoded.variance};
}

// Takes out the missing cells, which all hold `fill`.
static MeanAndVariance of_present_cells(MeanAndVariance all, double fill, double missing_rate) {
    const double present = 1 - missing_rate;
    if (present < 1e-9)
        return (MeanAndVariance){NAN, NAN};
    const double mean = (all.mean - fill) / present;
    const double variance = (all.variance + square(all.mean - fill)) / present - square(mean);
    return (MeanAndVariance){fill + mean, fmax(variance, 0)};
}

static void decode(const Encoder *encoder, const float *centre, Balance *balances) {
    // Backwards, since the values need the indicators' rates.
    for (int k = encoder->feature_count - 1; k >= 0; k--) {
        const Feature *feature = &encoder->features[k];
        const int indicator = encoder->sources[feature->source].indicator;
        const double moved = centre ? centre[k] : 0;
        Balance *b = &balances[k];
        if (feature->kind != FEATURE_MISSING && indicator >= 0) {
            const Balance *missing = &balances[indicator];
            const double fill = feature->fill - (float)moved;
            *b = (Balance){of_present_cells(b->train, fill, missing->train.mean),
                           of_present_cells(b->weighted, fill, missing->weighted.mean),
                           of_present_cells(b->test, fill, missing->test.mean)};
        }
        *b = (Balance){in_original_units(b->train, feature, moved),
                       in_original_units(b->weighted, feature, moved),
                       in_original_units(b->test, feature, moved)};
    }
}

// True when this is the column's largest shift so far.
static bool rank_feature(const Balance *balances, int feature, Ranking *ranking) {
    const Balance *balance = &balances[feature];
    const double shift = fabs(balance_shift(balance, balance->train.mean));
    const double left = fabs(balance_shift(balance, balance->weighted.mean));
    const bool is_largest = shift > ranking->shift;
    if ((float)left > (float)ranking->weighted_shift)
        ranking->least_balanced_feature = feature;
    ranking->shift = fmax(ranking->shift, shift);
    ranking->weighted_shift = fmax(ranking->weighted_shift, left);
    return is_largest;
}

static Ranking rank_column(const Encoder *encoder, const Balance *balances, int index) {
    const SourceColumn *source = &encoder->sources[index];
    Ranking ranking = {index, source->feature_count ? source->first_feature : -1, -1};
    for (int k = source->first_feature; k < source->first_feature + source->feature_count; k++)
        if (rank_feature(balances, k, &ranking))
            ranking.shown_feature = k;
    if (source->indicator >= 0)
        rank_feature(balances, source->indicator, &ranking);
    return ranking;
}

static int most_shifted_first(const void *left, const void *right) {
    const Ranking *a = left, *b = right;
    // As floats, so that rounding in the sums does not reorder columns that tie.
    const float gap = (float)b->shift - (float)a->shift;
    return gap != 0 ? (gap > 0 ? 1 : -1) : a->source - b->source;
}

static void set_number(json_t *object, const char *key, double value) {
    json_object_set_new(object, key, json_number(value));
}

static json_t *describe_part(const Feature *feature, const Balance *balance, bool is_weighted) {
    json_t *part = json_object();
    if (feature->kind == FEATURE_LEVEL || feature->kind == FEATURE_RARE_LEVELS)
        json_object_set_new(part, "level",
                            json_text(feature->kind == FEATURE_LEVEL ? feature->level : "(rare)"));
    set_number(part, "train", balance->train.mean);
    set_number(part, "test", balance->test.mean);
    set_number(part, "train_deviation", sqrt(balance->train.variance));
    set_number(part, "test_deviation", sqrt(balance->test.variance));
    set_number(part, "shift", balance_shift(balance, balance->train.mean));
    if (is_weighted) {
        set_number(part, "weighted", balance->weighted.mean);
        set_number(part, "weighted_deviation", sqrt(balance->weighted.variance));
        set_number(part, "weighted_shift", balance_shift(balance, balance->weighted.mean));
    }
    return part;
}

static json_t *describe_column(const Encoder *encoder, const Balance *balances, Ranking ranking,
                               bool is_weighted) {
    const SourceColumn *source = &encoder->sources[ranking.source];
    const char *type = source->type == COLUMN_TEXT   ? "category"
                       : source->type == COLUMN_TIME ? "time"
                                                     : "number";
    json_t *column = json_pack("{s:o, s:s}", "name", json_text(source->name), "type", type);
    set_number(column, "shift", ranking.shift);
    if (is_weighted) {
        const int worst = ranking.least_balanced_feature;
        set_number(column, "weighted_shift", ranking.weighted_shift);
        json_object_set_new(column, "least_balanced",
                            json_text(worst < 0 ? source->name : encoder->features[worst].name));
    }
    const int features[] = {ranking.shown_feature, source->indicator};
    for (int i = 0; i < LENGTH_OF(features); i++)
        if (features[i] >= 0)
            json_object_set_new(column, i == 0 ? "value" : "missing",
                                describe_part(&encoder->features[features[i]],
                                              &balances[features[i]], is_weighted));
    return column;
}

Status column_shifts_add(Comm comm, const Inputs *inputs, const float *centre,
                         const double *weights, json_t *summary) {
    const Encoder *encoder = &inputs->encoder;
    SCOPED_ARENA(scratch);
    Balance *balances = ARENA_ARRAY(&scratch, Balance, encoder->feature_count);
    Ranking *rankings = ARENA_ARRAY(&scratch, Ranking, encoder->source_count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    TRY(balance_measure(comm, &inputs->train_rows, &inputs->test_rows, weights, balances));
    decode(encoder, centre, balances);
    for (int i = 0; i < encoder->source_count; i++)
        rankings[i] = rank_column(encoder, balances, i);
    qsort(rankings, encoder->source_count, sizeof *rankings, most_shifted_first);
    json_t *columns = json_array();
    for (int i = 0; i < encoder->source_count; i++)
        json_array_append_new(columns, describe_column(encoder, balances, rankings[i], weights));
    json_object_set_new(summary, "columns", columns);
    return STATUS_OK;
}
