#include "cli/column_shifts.h"

#include "base/text.h"
#include "mmd/balance.h"
#include "store/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { PRINTED_COLUMNS = 6, LABEL_WIDTH = 34, SECONDS_IN_DAY = 86400 };

typedef struct {
    int source, shown_feature;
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
static bool rank_feature(const Balance *balance, Ranking *ranking) {
    const double shift = fabs(balance_shift(balance, balance->train.mean));
    const bool is_largest = shift > ranking->shift;
    ranking->shift = fmax(ranking->shift, shift);
    ranking->weighted_shift =
        fmax(ranking->weighted_shift, fabs(balance_shift(balance, balance->weighted.mean)));
    return is_largest;
}

static Ranking rank_column(const Encoder *encoder, const Balance *balances, int index) {
    const SourceColumn *source = &encoder->sources[index];
    Ranking ranking = {index, source->feature_count ? source->first_feature : -1};
    for (int k = source->first_feature; k < source->first_feature + source->feature_count; k++)
        if (rank_feature(&balances[k], &ranking))
            ranking.shown_feature = k;
    if (source->indicator >= 0)
        rank_feature(&balances[source->indicator], &ranking);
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
    if (is_weighted)
        set_number(column, "weighted_shift", ranking.weighted_shift);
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

typedef enum { AS_NUMBER, AS_SHARE, AS_TIME } MeanStyle;

// So that nothing prints as -0.00.
static double without_signed_zero(double value, int decimals) {
    return fabs(value) <= 0.5 * pow(10, -decimals) ? 0 : value;
}

// With enough digits to show a small fraction of the deviation.
static ShortText text_mean(double mean, double deviation, MeanStyle style) {
    ShortText out = {"-"};
    const time_t seconds = (time_t)(isnan(mean) ? 0 : clip(mean, -1e11, 1e11));
    const int decimals = (int)fmin(fmax(2 - floor(log10(deviation)), 0), 8);
    struct tm date;
    if (isnan(mean))
        return out;
    if (style == AS_SHARE)
        snprintf(out.text, sizeof out.text, "%.1f%%", 100 * clip(mean, 0, 1));
    else if (style == AS_TIME && gmtime_r(&seconds, &date))
        strftime(out.text, sizeof out.text, mean >= 0 && mean < SECONDS_IN_DAY ? "%T" : "%F",
                 &date);
    else if (deviation > 1e-5 && fabs(mean) < 1e11)
        snprintf(out.text, sizeof out.text, "%.*f", decimals, without_signed_zero(mean, decimals));
    else
        snprintf(out.text, sizeof out.text, "%.5g", mean);
    return out;
}

// Cut or padded by characters, not bytes, and with nothing that could steer a terminal.
static void print_label(const char *name, const char *joint, const char *level) {
    char label[4 * LABEL_WIDTH + 8];
    snprintf(label, sizeof label, "%s%s%s", name, joint, level);
    int shown = 0;
    fputs("  ", stdout);
    for (const char *at = label; *at; at++) {
        const bool starts_character = (*at & 0xc0) != 0x80;
        if (starts_character && shown == LABEL_WIDTH)
            break;
        shown += starts_character;
        putchar((unsigned char)*at < ' ' ? ' ' : *at);
    }
    printf("%*s", LABEL_WIDTH - shown, "");
}

static void print_part(const json_t *part, MeanStyle style) {
    const double deviation =
        fmax(json_number_at(part, "train_deviation"), json_number_at(part, "test_deviation"));
    const char *const means[] = {"train", "weighted", "test"};
    const char *const shifts[] = {"shift", "weighted_shift"};
    for (int i = 0; i < LENGTH_OF(means); i++)
        if (json_object_get(part, means[i]))
            printf(" %10s", text_mean(json_number_at(part, means[i]), deviation, style).text);
    for (int i = 0; i < LENGTH_OF(shifts); i++) {
        const json_t *shift = json_object_get(part, shifts[i]);
        if (json_is_number(shift))
            printf(" %+7.2f", without_signed_zero(json_number_value(shift), 2));
        else if (shift)
            printf(" %7s", "-");
    }
    putchar('\n');
}

static void print_column(const json_t *column) {
    const json_t *value = json_object_get(column, "value");
    const json_t *missing = json_object_get(column, "missing");
    if (value) {
        const bool is_level = json_object_get(value, "level");
        const bool is_time = strcmp(json_text_at(column, "type"), "time") == 0;
        print_label(json_text_at(column, "name"), is_level ? "=" : "",
                    json_text_at(value, "level"));
        print_part(value, is_level ? AS_SHARE : is_time ? AS_TIME : AS_NUMBER);
    }
    if (missing) {
        print_label(value ? "" : json_text_at(column, "name"), "  missing", "");
        print_part(missing, AS_SHARE);
    }
}

void column_shifts_print(const json_t *summary) {
    const json_t *columns = json_object_get(summary, "columns");
    const bool is_weighted = json_object_get(json_array_get(columns, 0), "weighted_shift");
    printf("\nMost shifted columns (shift: test mean minus training mean, in standard "
           "deviations)\n");
    print_label("column", "", "");
    if (is_weighted)
        printf(" %10s %10s %10s %7s %7s\n", "train", "weighted", "test", "before", "after");
    else
        printf(" %10s %10s %7s\n", "train", "test", "shift");
    size_t least_balanced = 0;
    for (size_t i = 0; i < json_array_size(columns); i++) {
        if (i < PRINTED_COLUMNS)
            print_column(json_array_get(columns, i));
        if (json_number_at(json_array_get(columns, i), "weighted_shift") >
            json_number_at(json_array_get(columns, least_balanced), "weighted_shift"))
            least_balanced = i;
    }
    if (least_balanced >= PRINTED_COLUMNS)
        print_column(json_array_get(columns, least_balanced));
}
