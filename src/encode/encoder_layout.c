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
        *feature = (Feature){source->name, FEATURE_NUMBER, s, NULL};
    if (source->is_coded) {
        *feature = (Feature){source->name, FEATURE_CODE, s, NULL};
        return;
    }
    for (int i = 0; i < source->levels.count; i++) {
        const char *level = source->levels.names[i];
        *feature++ =
            (Feature){arena_printf(arena, "%s=%s", source->name, level), FEATURE_LEVEL, s, level};
    }
    if (source->rare.count > 0)
        *feature =
            (Feature){arena_printf(arena, "%s=(rare)", source->name), FEATURE_RARE_LEVELS, s, NULL};
    if (source->indicator >= 0)
        encoder->features[source->indicator] =
            (Feature){arena_printf(arena, "%s (missing)", source->name), FEATURE_MISSING, s, NULL};
}

Status encoder_lay_out(Encoder *encoder) {
    SourceColumn *const end = encoder->sources + encoder->source_count;
    int count = 0;
    for (SourceColumn *source = encoder->sources; source < end; source++) {
        encoder->category_count += source->type == COLUMN_TEXT;
        if (source->is_coded)
            continue;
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
        source->indicator = source->indicator < 0 || source->is_coded ? -1 : count++;
    for (SourceColumn *source = encoder->sources; source < end; source++) {
        encoder->coded_count += source->is_coded;
        if (source->is_coded)
            source->first_feature = count++, source->feature_count = 1;
    }
    encoder->feature_count = count;
    encoder->features = ARENA_ARRAY(&encoder->arena, Feature, count);
    TRY(arena_status(&encoder->arena));
    for (int s = 0; s < encoder->source_count; s++)
        name_features(encoder, s);
    return arena_status(&encoder->arena);
}

Status encoder_without_codes(const Encoder *encoder, Encoder *plain) {
    *plain = (Encoder){.purpose = encoder->purpose,
                       .scaling = encoder->scaling,
                       .source_count = encoder->source_count};
    plain->sources = ARENA_ARRAY(&plain->arena, SourceColumn, plain->source_count);
    TRY(arena_status(&plain->arena));
    for (int s = 0; s < plain->source_count; s++) {
        SourceColumn *source = &plain->sources[s];
        *source = encoder->sources[s];
        source->is_coded = false;
        source->indicator = source->has_missing || plain->purpose == ENCODE_FOR_MODEL ? 0 : -1;
    }
    return encoder_lay_out(plain);
}

int encoder_level_features(const Encoder *encoder) {
    int count = encoder->feature_count;
    for (const SourceColumn *s = encoder->sources; s < encoder->sources + encoder->source_count;
         s++)
        count += s->is_coded ? s->levels.count + (s->rare.count > 0) + s->has_missing - 1 : 0;
    return count;
}

bool encoder_has_fences(const Encoder *encoder) {
    for (int s = 0; s < encoder->source_count; s++)
        if (encoder->sources[s].type != COLUMN_TEXT && has_fences(&encoder->sources[s].number))
            return true;
    return false;
}
