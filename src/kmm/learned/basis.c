#include "kmm/learned/features/design.h"
#include "kmm/learned/model.h"
#include "mmd/landmarks.h"

#include <string.h>

// The Gaussian features' variances add up to less than 1.
static const float GAUSSIAN_VARIANCE = 5;

typedef struct {
    Design design;
    float *block; // [TILE_ROWS][design.size]
} DesignBasis;

static void evaluate(const void *context, RowBlock given, double *out, int64_t stride) {
    const DesignBasis *basis = context;
    const int64_t size = basis->design.size;
    const LearnedRows rows = {.count = given.count, .features = given.values, .codes = given.codes};
    for (int64_t first = 0, count; first < rows.count; first += count) {
        count = tile_load(basis->design.tile, rows, first);
        design_features(&basis->design, (int)count, basis->block, size);
        // The design's first feature is the constant.
        for (int64_t i = 0; i < count; i++)
            for (int64_t k = 1; k < size; k++)
                out[(first + i) * stride + k - 1] = basis->block[i * size + k];
    }
}

// The kernel's plain features are left out, being clipped copies of a row's values.
Status learned_basis(const void *model, Arena *arena, Basis *basis) {
    const LearnedKernel *kernel = &((const LearnedModel *)model)->kernel;
    const KernelSpec *spec = kernel->spec;
    DesignBasis *context = ARENA_ARRAY(arena, DesignBasis, 1);
    Term *terms = ARENA_ARRAY(arena, Term, spec->term_count);
    double *variances = ARENA_ARRAY(arena, double, MAX_BASIS_SIZE), plain_variance = 1;
    Tile *tile = tile_create(arena, kernel);
    TRY(arena_status(arena));
    int count = 0, room = MAX_BASIS_SIZE;
    for (const Term *term = spec->terms; term < spec->terms + spec->term_count; term++) {
        const int size = term_size(kernel, term);
        if (term->kind == TERM_PLAIN) {
            plain_variance = term->variance;
        } else if (size <= room) {
            terms[count++] = *term;
            room -= size;
        }
    }
    TRY(design_create(arena, kernel, tile, terms, count, &context->design));
    *basis = (Basis){.variances = variances, .evaluate = evaluate, .context = context};
    for (int g = 0; g < count; g++)
        for (int k = 0; k < context->design.layouts[g].size; k++)
            variances[basis->size++] = terms[g].variance / plain_variance;
    context->block = arena_alloc(arena, TILE_ROWS, context->design.size * sizeof(float));
    return arena_status(arena);
}

Status gaussian_basis(Comm comm, const RowMatrix *train, const RowMatrix *test,
                      const Bandwidths *bandwidths, uint64_t seed, Arena *arena, Basis *basis) {
    LearnedModel *model = ARENA_ARRAY(arena, LearnedModel, 1);
    const LearnedKernel kernel =
        learned_kernel_alloc(arena, train->width, train->code_width, bandwidths);
    TRY(comm_agree(comm, arena_status(arena)));
    SCOPED_ARENA(scratch);
    Landmarks landmarks;
    TRY(landmarks_choose(comm, train, test, bandwidths, LEARNED_LANDMARKS, seed, &scratch,
                         &landmarks));
    memcpy(kernel.landmarks, landmarks.points, sizeof(float) * landmarks.count * train->width);
    kernel.spec->landmark_count = landmarks.count;
    kernel.spec->terms[kernel.spec->term_count++] =
        (Term){.kind = TERM_GAUSSIAN, .variance = GAUSSIAN_VARIANCE};
    model->kernel = kernel;
    return comm_agree(comm, learned_basis(model, arena, basis));
}
