#include "encode/encoder_layout.h"

#include "base/text.h"

void encoder_release(Encoder *encoder) {
    arena_release(&encoder->arena);
    *encoder = (Encoder){0};
}

static void list_features(Encoder *encoder, int s) {
    const SourceColumn *source = &encoder->sources[s];
    const FeatureKind kind = source->is_coded              ? FEATURE_CODE
                             : source->type == COLUMN_TEXT ? FEATURE_LEVEL
                                                           : FEATURE_NUMBER;
    for (int k = 0; k < source->feature_count; k++)
        encoder->features[source->first_feature + k] = (Feature){kind, s};
    if (source->indicator >= 0)
        encoder->features[source->indicator] = (Feature){FEATURE_MISSING, s};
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
        list_features(encoder, s);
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

Status encoder_without_source(const Encoder *encoder, int left_out, Encoder *rest) {
    *rest = (Encoder){.purpose = encoder->purpose, .scaling = encoder->scaling};
    rest->sources = ARENA_ARRAY(&rest->arena, SourceColumn, encoder->source_count);
    TRY(arena_status(&rest->arena));
    for (int s = 0; s < encoder->source_count; s++)
        if (s != left_out)
            rest->sources[rest->source_count++] = encoder->sources[s];
    return encoder_lay_out(rest);
}

int encoder_level_features(const Encoder *encoder) {
    int count = encoder->feature_count;
    for (const SourceColumn *s = encoder->sources; s < encoder->sources + encoder->source_count;
         s++)
        count += s->is_coded ? s->levels.count + (s->rare.count > 0) + s->has_missing - 1 : 0;
    return count;
}

bool encoder_alters_cells(const Encoder *encoder) {
    for (const SourceColumn *s = encoder->sources; s < encoder->sources + encoder->source_count;
         s++)
        if (s->type != COLUMN_TEXT &&
            (has_fences(&s->number) || cleans(&s->cleaning) || s->origin != 0))
            return true;
    return encoder->screening.omitted_count > 0 || encoder->screening.has_respelled;
}
