#include "encode/views.h"

#include "base/isa.h"
#include "comm/matrix.h"

typedef enum { RUN_NUMBERS, RUN_UNFENCED, RUN_INDICATORS, RUN_CODES } RunKind;

// Neighbouring columns that are expanded alike, so that one loop serves them.
typedef struct {
    RunKind kind;
    int column, length;
} ColumnRun;

struct Expansion {
    const Encoder *encoder;
    bool is_literal, may_miss, is_sparse;
    float *centre, *blank; // [feature_count]; the second is a row of zeros, less the centre
    // [source_count] Of each column's SourceColumn, which is too large to visit for every cell.
    int *first_feature, *indicator;
    float *known_levels, *rare_level;
    int run_count;
    ColumnRun *runs;
    RowMap *map; // the variant of map_features for this CPU
};

ISA_BODY void set_feature(const Expansion *e, int feature, float value, float *row) {
    if (feature >= 0)
        row[feature] = value - e->centre[feature];
}

// As feature_level.
ISA_BODY float level_of(const Expansion *e, int column, float cell) {
    const float rare = e->rare_level[column];
    return cell < e->known_levels[column] ? (cell < rare ? cell : rare) : -1;
}

static void fill_missing(const Expansion *e, ColumnRun run, const float *cells, float *row) {
    for (int c = run.column; c < run.column + run.length; c++) {
        if (!isnan(cells[c]))
            continue;
        const SourceColumn *source = &e->encoder->sources[c];
        set_feature(e, source->first_feature, e->is_literal ? source->literal_fill : source->fill,
                    row);
        set_feature(e, source->indicator, 1, row);
    }
}

static float literal_number(const SourceColumn *source, float cell) {
    const double value = number_of_cell(&source->number, cell) - source->literal.centre;
    return (float)clip(value / source->literal.scale, -LARGEST_FEATURE, LARGEST_FEATURE);
}

ISA_BODY void expand_run(const Expansion *e, ColumnRun run, const float *cells, float *row) {
    const int first = e->first_feature[run.column];
    const float *restrict in = cells + run.column, *restrict centre = e->centre + first;
    float *restrict out = row + first;
    int missing = 0;
    if (run.kind == RUN_NUMBERS) {
        for (int k = 0; k < run.length; k++)
            out[k] = in[k] - centre[k];
        for (int k = 0; k < run.length && e->may_miss; k++)
            missing |= isnan(in[k]);
    } else if (run.kind == RUN_CODES) {
#pragma omp simd
        for (int k = 0; k < run.length; k++)
            out[k] = level_of(e, run.column + k, in[k]) - centre[k];
    } else if (run.kind == RUN_INDICATORS) {
        for (int c = run.column; c < run.column + run.length; c++) {
            const int level = (int)level_of(e, c, cells[c]);
            set_feature(e, level < 0 ? e->indicator[c] : e->first_feature[c] + level, 1, row);
        }
    } else {
        for (int k = 0; k < run.length; k++) {
            out[k] = literal_number(&e->encoder->sources[run.column + k], in[k]) - centre[k];
            missing |= isnan(in[k]);
        }
    }
    if (missing)
        fill_missing(e, run, cells, row);
}

// The features are the cells, less the centre.
static bool is_plain(const Expansion *e) {
    return !e->is_sparse && !e->may_miss && e->run_count == 1 && e->runs[0].kind == RUN_NUMBERS;
}

ISA_BODY void subtract_centre(const float *cells, const float *centre, int width, int64_t count,
                              float *out) {
    for (int64_t i = 0; i < count; i++, cells += width, out += width) {
#pragma omp simd
        for (int k = 0; k < width; k++)
            out[k] = cells[k] - centre[k];
    }
}

ISA_BODY void map_features(const void *expansion, const void *in, int64_t count, void *out) {
    const Expansion *e = expansion;
    const int columns = e->encoder->source_count, width = e->encoder->feature_count;
    if (is_plain(e)) {
        subtract_centre(in, e->centre, width, count, out);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        float *row = (float *)out + i * width;
        if (e->is_sparse)
            memcpy(row, e->blank, width * sizeof(float));
        for (int r = 0; r < e->run_count; r++)
            expand_run(e, e->runs[r], (const float *)in + i * columns, row);
    }
}
ISA_VARIANTS(map_features, (const void *e, const void *in, int64_t count, void *out),
             (e, in, count, out))

static RunKind run_kind(const SourceColumn *source, bool is_literal) {
    if (source->type == COLUMN_TEXT)
        return source->is_coded ? RUN_CODES : RUN_INDICATORS;
    return is_literal && has_fences(&source->number) ? RUN_UNFENCED : RUN_NUMBERS;
}

Expansion *expansion_create(const Encoder *encoder, FeatureView view, Arena *arena) {
    const int width = encoder->feature_count, columns = encoder->source_count;
    Expansion *e = ARENA_ARRAY(arena, Expansion, 1);
    const Expansion made = {.encoder = encoder,
                            .is_literal = view.is_literal,
                            .may_miss = true,
                            .centre = ARENA_ARRAY(arena, float, width),
                            .blank = ARENA_ARRAY(arena, float, width),
                            .first_feature = ARENA_ARRAY(arena, int, columns),
                            .indicator = ARENA_ARRAY(arena, int, columns),
                            .known_levels = ARENA_ARRAY(arena, float, columns),
                            .rare_level = ARENA_ARRAY(arena, float, columns),
                            .runs = ARENA_ARRAY(arena, ColumnRun, columns),
                            .map = ISA_VARIANT(isa_chosen(), map_features)};
    if (arena_status(arena) != STATUS_OK)
        return NULL;
    *e = made;
    for (int k = 0; k < width && view.centre; k++)
        e->centre[k] = view.centre[k], e->blank[k] = 0 - view.centre[k];
    for (int c = 0; c < columns; c++) {
        const SourceColumn *source = &encoder->sources[c];
        const RunKind kind = run_kind(source, view.is_literal);
        e->first_feature[c] = source->first_feature, e->indicator[c] = source->indicator;
        e->known_levels[c] = (float)known_levels(source);
        e->rare_level[c] = (float)source->levels.count;
        e->is_sparse |= kind == RUN_INDICATORS || source->indicator >= 0;
        if (c == 0 || e->runs[e->run_count - 1].kind != kind)
            e->runs[e->run_count++] = (ColumnRun){kind, c, 0};
        e->runs[e->run_count - 1].length++;
    }
    return e;
}

void expand_rows(const Expansion *e, const float *cells, int64_t count, float *features) {
    e->map(e, cells, count, features);
}

static void map_codes(const void *expansion, const void *in, int64_t count, void *out) {
    const Expansion *e = expansion;
    const float *cells = in;
    float *codes = out;
    for (int64_t i = 0; i < count; i++, cells += e->encoder->source_count) {
        for (const ColumnRun *run = e->runs; run < e->runs + e->run_count; run++) {
            if (run->kind != RUN_INDICATORS && run->kind != RUN_CODES)
                continue;
            const float *cell = cells + run->column, *known = e->known_levels + run->column;
#pragma omp simd
            for (int k = 0; k < run->length; k++)
                codes[k] = cell[k] < known[k] ? cell[k] : -1;
            codes += run->length;
        }
    }
}

RowMatrix frame_features(const Frame *frame, FeatureView view, Arena *arena) {
    const Encoder *encoder = frame->encoder;
    Expansion *e = expansion_create(encoder, view, arena);
    if (!e)
        return frame->cells;
    e->may_miss = frame->has_missing;
    if (!view.centre && is_plain(e))
        return frame->cells;
    RowMatrix features = matrix_view(&frame->cells, encoder->feature_count, e->map, e, arena);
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
