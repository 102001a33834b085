#include "encode/encoder_layout.h"

#include "base/text.h"

void encoder_release(Encoder *encoder) {
    arena_release(&encoder->arena);
    *encoder = (Encoder){0};
}

static void name_features(Encoder *encoder, int s) {
    const SourceColumn *source = &encoder->sources[s];
    Arena *arena = &encoder->arena;
    Feature *feature = &encoder->features[source->first_feature];
    if (source->type != COLUMN_TEXT)
        *feature = (Feature){source->name, FEATURE_NUMBER, s, .scale = 1};
    for (int i = 0; i < source->levels.count; i++) {
        const char *level = source->levels.names[i];
        *feature++ = (Feature){arena_printf(arena, "%s=%s", source->name, level), FEATURE_LEVEL, s,
                               level, .scale = 1};
    }
    if (source->rare.count > 0)
        *feature = (Feature){arena_printf(arena, "%s=(rare)", source->name), FEATURE_RARE_LEVELS, s,
                             .scale = 1};
    if (source->indicator >= 0)
        encoder->features[source->indicator] =
            (Feature){arena_printf(arena, "%s (missing)", source->name), FEATURE_MISSING, s,
                      .scale = 1, .fill = 1};
}

Status encoder_lay_out(Encoder *encoder) {
    SourceColumn *const end = encoder->sources + encoder->source_count;
    int count = 0;
    for (SourceColumn *source = encoder->sources; source < end; source++) {
        source->first_feature = count;
        source->feature_count =
            source->type == COLUMN_TEXT ? source->levels.count + (source->rare.count > 0) : 1;
        count += source->feature_count;
        if (count > ENCODER_MAX_FEATURES)
            return REFUSE("the columns make more than the limit of %s features; lower "
                          "--max-levels, or use fewer columns",
                          text_count(ENCODER_MAX_FEATURES).text);
    }
    encoder->value_count = count;
    for (SourceColumn *source = encoder->sources; source < end; source++)
        source->indicator = source->indicator < 0 ? -1 : count++;
    encoder->feature_count = count;
    encoder->features = ARENA_ARRAY(&encoder->arena, Feature, count);
    TRY(arena_status(&encoder->arena));
    for (int s = 0; s < encoder->source_count; s++)
        name_features(encoder, s);
    return arena_status(&encoder->arena);
}
