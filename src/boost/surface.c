#include "boost/surface.h"

#include "boost/product.h"
#include "stats/distributions.h"

#include <string.h>

// Every table is a corner of a square of this side.
enum { SIDE = BYTE_BINS + 16, AREA = SIDE * SIDE, BANDS = 14, MAX_STEPS = 8 };

// The log evidence that a band must have to be fitted.
static const double BAND_PRICE = 2.5;

// The basis along one axis. For a number with missing cells, their indicator comes first.
typedef struct {
    int size, used; // the functions beyond `used` have no variance
    bool is_identity;
    int cosines;
    uint8_t bands[BYTE_BINS];
    float *basis[2], *transposed[2]; // [function][cell] and [cell][function]; then squared
} Axis;

struct Smoother {
    const Descent *descent;
    Axis axes[2];
    float *curvatures, *half, *table;
    // For each coefficient: the residuals' and the curvatures' sum, and the prior's precision.
    float *gradient, *information, *precisions;
    float *solution, *direction, *image;
};

enum { TABLES = 17 };

// A search touches only the first rows of each table.
double smoother_bytes(void) {
    return 4.0 * TABLES * 64 * SIDE;
}

Smoother *smoother_create(const Descent *descent, Arena *arena) {
    Smoother *s = ARENA_ARRAY(arena, Smoother, 1);
    float *next = ARENA_ARRAY(arena, float, (int64_t)TABLES *AREA);
    if (!s || !next)
        return NULL;
    s->descent = descent;
    float **tables[] = {&s->curvatures, &s->half,     &s->table,     &s->gradient, &s->information,
                        &s->precisions, &s->solution, &s->direction, &s->image};
    for (int t = 0; t < LENGTH_OF(tables); t++, next += AREA)
        *tables[t] = next;
    for (int t = 0; t < 4; t++, next += (int64_t)2 * AREA) {
        s->axes[t / 2].basis[t % 2] = next;
        s->axes[t / 2].transposed[t % 2] = next + AREA;
    }
    return s;
}

static void set_cosines(Axis *axis, int size, int count) {
    if (count < 1 || (!axis->is_identity && axis->size == size && axis->cosines == count))
        return;
    float wave[4 * BYTE_BINS];
    for (int t = 0; t < 4 * count; t++)
        wave[t] = (float)(M_SQRT2 * cos(M_PI * t / (2.0 * count)));
    for (int f = 0; f < size; f++) {
        const int k = f - (size - count);
        for (int cell = 0; cell < size; cell++) {
            const float value = k < 0 || cell == count ? (float)(k < 0 && cell == count)
                                : k == 0               ? 1
                                                       : wave[k * (2 * cell + 1) % (4 * count)];
            axis->basis[0][f * SIDE + cell] = axis->transposed[0][cell * SIDE + f] = value;
            axis->basis[1][f * SIDE + cell] = axis->transposed[1][cell * SIDE + f] = value * value;
        }
    }
    axis->cosines = count;
}

static void set_axis(Axis *axis, const BinnedColumn *column, int size, const uint8_t *cell_of_bin) {
    const bool is_identity = column->mapper.is_category || size == 1;
    if (is_identity) {
        float shares[BYTE_BINS] = {0};
        for (int bin = 0; bin < column_bins(column); bin++)
            shares[cell_of_bin[bin]] += column->shares[bin];
        for (int cell = 0; cell < size; cell++)
            axis->bands[cell] = (uint8_t)(-ilogbf(fminf(shares[cell], 1) + 0x1p-20F) / 3);
    } else {
        static const int ends[BANDS - 1] = {1, 2, 3, 4, 6, 9, 13, 19, 28, 41, 61, 91, BYTE_BINS};
        const int missing = has_missing_cells(column);
        set_cosines(axis, size, size - missing);
        axis->bands[0] = BANDS - 1;
        for (int k = 0, band = 0; k < size - missing; k++) {
            band += k == ends[band];
            axis->bands[missing + k] = (uint8_t)band;
        }
    }
    axis->size = axis->used = size;
    axis->is_identity = is_identity;
}

static void copy_corner(const float *from, int rows, int columns, float *to) {
    for (int64_t i = 0; i < rows; i++)
        memcpy(to + i * SIDE, from + i * SIDE, columns * sizeof(float));
}

// Sums over the cells for each coefficient, under the basis or its square; or the other way, from
// the coefficients to the cells.
static void transform(const Smoother *s, bool to_cells, int power, const float *in, float *out) {
    const Axis *a = &s->axes[0], *b = &s->axes[1];
    const Isa isa = s->descent->rows->isa;
    const int rows = to_cells ? a->size : a->used, depth = to_cells ? a->used : a->size,
              columns = to_cells ? b->size : b->used, width = to_cells ? b->used : b->size;
    if (!a->is_identity) {
        multiply(isa, &(Product){rows, width, depth, (to_cells ? a->transposed : a->basis)[power],
                                 SIDE, 1, in, s->half, SIDE});
        in = s->half;
    }
    if (b->is_identity)
        copy_corner(in, rows, columns, out);
    else
        multiply(isa, &(Product){rows, columns, width, in, SIDE, 1,
                                 (to_cells ? b->basis : b->transposed)[power], out, SIDE});
}

typedef struct {
    double signal, noise, squared_noise; // Σ gradient², Σ information and Σ information²
} Band;

// Sets each band's precision, or 0 if it is left out, and returns the evidence.
static double weigh_bands(const Smoother *s, float precisions[BANDS][BANDS]) {
    const Axis *a = &s->axes[0], *b = &s->axes[1];
    Band bands[BANDS][BANDS] = {0};
    for (int64_t i = 0; i < a->size; i++) {
        for (int j = 0; j < b->size; j++) {
            Band *band = &bands[a->bands[i]][b->bands[j]];
            band->signal += square(s->gradient[i * SIDE + j]);
            band->noise += s->information[i * SIDE + j];
            band->squared_noise += square(s->information[i * SIDE + j]);
        }
    }
    double total = 0;
    for (int p = 0; p < BANDS; p++) {
        for (int q = 0; q < BANDS; q++) {
            const Band band = bands[p][q];
            const double count = band.noise > 1 ? square(band.noise) / band.squared_noise : 0;
            const double evidence =
                count > 0 ? chi_square_evidence(count * band.signal / band.noise, count) : 0;
            precisions[p][q] = evidence > BAND_PRICE
                                   ? (float)(band.squared_noise / (band.signal - band.noise))
                                   : 0;
            total += fmax(evidence - BAND_PRICE, 0);
        }
    }
    return total;
}

double smoother_load(Smoother *s, const Grid *grid, const GradientSum *sums, const float *cells) {
    const Descent *descent = s->descent;
    for (int k = 0; k < 2; k++)
        set_axis(&s->axes[k], &descent->rows->columns.of[grid->columns[k]], grid->sizes[k],
                 grid->cell_of_bin[k]);
    for (int64_t i = 0, at = 0; i < grid->sizes[0]; i++) {
        for (int j = 0; j < grid->sizes[1]; j++, at++) {
            const double curvature = (double)sums[at].curvature * descent->curvature_step;
            s->curvatures[i * SIDE + j] = (float)curvature;
            s->table[i * SIDE + j] = (float)((double)sums[at].residual * descent->residual_step +
                                             (cells ? curvature * cells[at] : 0));
        }
    }
    transform(s, false, 0, s->table, s->gradient);
    transform(s, false, 1, s->curvatures, s->information);
    float precisions[BANDS][BANDS];
    return weigh_bands(s, precisions);
}

// Gives each coefficient its band's precision, and leaves out the frequencies that have none.
static void set_prior(Smoother *s) {
    Axis *a = &s->axes[0], *b = &s->axes[1];
    float precisions[BANDS][BANDS];
    weigh_bands(s, precisions);
    int64_t used[2] = {a->is_identity ? a->size : 1, b->is_identity ? b->size : 1};
    for (int64_t i = 0; i < a->size; i++) {
        for (int j = 0; j < b->size; j++) {
            const float precision = precisions[a->bands[i]][b->bands[j]];
            s->precisions[i * SIDE + j] = precision;
            s->solution[i * SIDE + j] = s->direction[i * SIDE + j] = 0;
            used[0] = precision > 0 ? max_i64(used[0], i + 1) : used[0];
            used[1] = precision > 0 ? max_i64(used[1], j + 1) : used[1];
        }
    }
    a->used = (int)used[0];
    b->used = (int)used[1];
}

#define FOR_COEFFICIENTS(s, k)                                                                     \
    for (int row = 0; row < (s)->axes[0].used; row++)                                              \
        for (int(k) = row * SIDE; (k) < row * SIDE + (s)->axes[1].used; (k)++)

static float preconditioned(const Smoother *s, int k) {
    return s->precisions[k] > 0 ? s->gradient[k] / (s->information[k] + s->precisions[k]) : 0;
}

// By conjugate gradients, which allow for columns that move together.
void smoother_solve(Smoother *s, float *cells) {
    const int rows = s->axes[0].size, columns = s->axes[1].size;
    set_prior(s);
    double last = INFINITY;
    for (int step = 0; step < MAX_STEPS; step++) {
        double decrement = 0, curvature = 0;
        FOR_COEFFICIENTS(s, k)
        decrement += s->gradient[k] * preconditioned(s, k);
        if (!(decrement > 1))
            break;
        FOR_COEFFICIENTS(s, k)
        s->direction[k] = preconditioned(s, k) + (float)(decrement / last) * s->direction[k];
        last = decrement;
        transform(s, true, 0, s->direction, s->table);
        for (int64_t i = 0; i < rows; i++)
            for (int j = 0; j < columns; j++)
                s->table[i * SIDE + j] *= s->curvatures[i * SIDE + j];
        transform(s, false, 0, s->table, s->image);
        FOR_COEFFICIENTS(s, k) {
            s->image[k] += s->precisions[k] * s->direction[k];
            curvature += s->image[k] * s->direction[k];
        }
        const float length = curvature > 0 ? (float)(decrement / curvature) : 0;
        FOR_COEFFICIENTS(s, k) {
            s->solution[k] += length * s->direction[k];
            s->gradient[k] -= length * s->image[k];
        }
    }
    transform(s, true, 0, s->solution, s->table);
    for (int64_t i = 0; i < rows; i++)
        memcpy(cells + i * columns, s->table + i * SIDE, columns * sizeof(float));
}
