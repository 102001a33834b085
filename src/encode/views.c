#include "encode/views.h"

#include "comm/matrix.h"
#include "table/cells/levels.h"

// Numbers that are neighbours both in the frame and among the features.
typedef struct {
    int column, feature, length;
} NumberRun;

struct Expansion {
    const Encoder *encoder;
    bool is_literal, may_miss, is_sparse;
    float *centre, *blank; // [feature_count]; the second is a row of zeros, less the centre
    int run_count, other_count;
    NumberRun *runs;
    int *others; // the categories, and the numbers whose cells are not their features
};

static bool is_unfenced(const SourceColumn *source, bool is_literal) {
    return is_literal && source->type != COLUMN_TEXT && has_fences(&source->number);
}

Expansion *expansion_create(const Encoder *encoder, FeatureView view, Arena *arena) {
    const int width = encoder->feature_count;
    Expansion *e = ARENA_ARRAY(arena, Expansion, 1);
    const Expansion made = {.encoder = encoder,
                            .is_literal = view.is_literal,
                            .may_miss = true,
                            .centre = ARENA_ARRAY(arena, float, width),
                            .blank = ARENA_ARRAY(arena, float, width),
                            .runs = ARENA_ARRAY(arena, NumberRun, encoder->source_count),
                            .others = ARENA_ARRAY(arena, int, encoder->source_count)};
    if (arena_status(arena) != STATUS_OK)
        return NULL;
    *e = made;
    for (int k = 0; k < width && view.centre; k++)
        e->centre[k] = view.centre[k], e->blank[k] = 0 - view.centre[k];
    for (int c = 0; c < encoder->source_count; c++) {
        const SourceColumn *source = &encoder->sources[c];
        NumberRun *last = e->run_count > 0 ? &e->runs[e->run_count - 1] : NULL;
        e->is_sparse |= source->type == COLUMN_TEXT || source->indicator >= 0;
        if (source->type == COLUMN_TEXT || is_unfenced(source, view.is_literal))
            e->others[e->other_count++] = c;
        else if (last && last->column + last->length == c)
            last->length++;
        else
            e->runs[e->run_count++] = (NumberRun){c, source->first_feature, 1};
    }
    return e;
}

static void set_feature(const Expansion *e, int feature, float value, float *row) {
    if (feature >= 0)
        row[feature] = value - e->centre[feature];
}

static void expand_cell(const Expansion *e, const SourceColumn *source, float cell, float *row) {
    if (source->type == COLUMN_TEXT) {
        const int level = feature_level(source, cell);
        if (source->is_coded)
            set_feature(e, source->first_feature, (float)level, row);
        else
            set_feature(e, level < 0 ? source->indicator : source->first_feature + level, 1, row);
    } else if (isnan(cell)) {
        set_feature(e, source->first_feature, e->is_literal ? source->literal_fill : source->fill,
                    row);
        set_feature(e, source->indicator, 1, row);
    } else {
        const double value = number_of_cell(&source->number, cell) - source->literal.centre;
        set_feature(e, source->first_feature,
                    (float)clip(value / source->literal.scale, -LARGEST_FEATURE, LARGEST_FEATURE),
                    row);
    }
}

static void expand_run(const Expansion *e, NumberRun run, const float *cells, float *row) {
    const float *restrict in = cells + run.column, *restrict centre = e->centre + run.feature;
    float *restrict out = row + run.feature;
    int missing = 0;
    for (int k = 0; k < run.length; k++) {
        out[k] = in[k] - centre[k];
        missing |= isnan(in[k]);
    }
    for (int k = 0; missing && e->may_miss && k < run.length; k++)
        if (isnan(in[k]))
            expand_cell(e, &e->encoder->sources[run.column + k], NAN, row);
}

void expand_rows(const Expansion *e, const float *cells, int64_t count, float *features) {
    const int columns = e->encoder->source_count, width = e->encoder->feature_count;
    for (int64_t i = 0; i < count; i++, cells += columns, features += width) {
        if (e->is_sparse)
            memcpy(features, e->blank, width * sizeof(float));
        for (int r = 0; r < e->run_count; r++)
            expand_run(e, e->runs[r], cells, features);
        for (const int *c = e->others; c < e->others + e->other_count; c++)
            expand_cell(e, &e->encoder->sources[*c], cells[*c], features);
    }
}

static void map_features(const void *expansion, const void *cells, int64_t count, void *out) {
    expand_rows(expansion, cells, count, out);
}

static void map_codes(const void *expansion, const void *in, int64_t count, void *out) {
    const Expansion *e = expansion;
    const float *cells = in;
    float *code = out;
    for (int64_t i = 0; i < count; i++, cells += e->encoder->source_count) {
        for (const int *c = e->others; c < e->others + e->other_count; c++) {
            const SourceColumn *source = &e->encoder->sources[*c];
            if (source->type == COLUMN_TEXT)
                *code++ = cells[*c] < (float)known_levels(source) ? cells[*c] : -1;
        }
    }
}

RowMatrix frame_features(const Frame *frame, FeatureView view, Arena *arena) {
    const Encoder *encoder = frame->encoder;
    Expansion *e = expansion_create(encoder, view, arena);
    if (!e)
        return frame->cells;
    e->may_miss = frame->has_missing;
    if (!view.centre && !e->is_sparse && !e->may_miss && e->other_count == 0)
        return frame->cells;
    RowMatrix features = matrix_view(&frame->cells, encoder->feature_count, map_features, e, arena);
    features.coded_count = encoder->coded_count;
    features.code_width = encoder->purpose == ENCODE_FOR_KERNEL ? encoder->category_count : 0;
    if (features.code_width > 0)
        features.code_spool =
            matrix_view(&frame->cells, features.code_width, map_codes, e, arena).value_spool;
    return features;
}

RowMatrix features_shape(const Encoder *encoder, RowRange rows) {
    return (RowMatrix){
        .rows = rows, .width = encoder->feature_count, .coded_count = encoder->coded_count};
}

typedef struct {
    const Encoder *from, *to;
    float **codes; // [columns] for a category, the new code of each old one
} Recoding;

static float recode_number(const NumberScale *from, const NumberScale *to, float cell) {
    const bool is_same =
        from->centre == to->centre && from->scale == to->scale && from->low == to->low;
    return is_same ? cell : cell_of_number(to, number_of_cell(from, cell));
}

static void map_recoded(const void *context, const void *in, int64_t count, void *out) {
    const Recoding *recoding = context;
    const SourceColumn *from = recoding->from->sources, *to = recoding->to->sources;
    const float *cell = in;
    float *recoded = out;
    for (int64_t i = 0; i < count; i++)
        for (int c = 0; c < recoding->to->source_count; c++, cell++)
            *recoded++ = isnan(*cell) ? NAN
                         : recoding->codes[c]
                             ? recoding->codes[c][(int)*cell]
                             : recode_number(&from[c].number, &to[c].number, *cell);
}

static float *match_levels(const SourceColumn *from, const SourceColumn *to, Arena *arena) {
    SCOPED(levels_release) LevelSet set = {0};
    for (int code = 0; code < level_count(to); code++)
        levels_add(&set, span_of(level_of_code(to, code)), 1);
    // A count of -1 makes the arena fail too.
    float *codes = ARENA_ARRAY(arena, float, set.is_out_of_memory ? -1 : level_count(from));
    for (int code = 0; codes && code < level_count(from); code++) {
        const int found = levels_find(&set, span_of(level_of_code(from, code)));
        codes[code] = found < 0 ? NAN : (float)found;
    }
    return codes;
}

Frame frame_recode(const Frame *frame, const Encoder *encoder, Arena *arena) {
    Recoding *recoding = ARENA_ARRAY(arena, Recoding, 1);
    float **codes = ARENA_ARRAY(arena, float *, encoder->source_count);
    if (!recoding || !codes)
        return *frame;
    *recoding = (Recoding){.from = frame->encoder, .to = encoder, .codes = codes};
    for (int c = 0; c < encoder->source_count; c++)
        if (encoder->sources[c].type == COLUMN_TEXT)
            codes[c] = match_levels(&frame->encoder->sources[c], &encoder->sources[c], arena);
    return (Frame){.encoder = encoder,
                   .cells =
                       matrix_view(&frame->cells, frame->cells.width, map_recoded, recoding, arena),
                   .has_missing = frame->has_missing};
}

Status frame_copy_features(Comm comm, const Frame *frame, Arena *arena, RowMatrix *copy) {
    const RowMatrix view = frame->encoder->purpose == ENCODE_PIXELS
                               ? frame->cells
                               : frame_features(frame, (FeatureView){0}, arena);
    *copy = row_matrix_alloc(arena, comm, view.rows.total, view.width);
    TRY(comm_agree(comm, arena_status(arena)));
    for (int64_t i = 0; i < view.rows.count; i++)
        memcpy(copy->values + i * view.width, matrix_rows(&view, i, 1), view.width * sizeof(float));
    return STATUS_OK;
}
