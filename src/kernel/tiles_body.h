// The tiles, written once. The including file supplies the instruction set: Vector, VECTOR_LANES,
// PANEL_VECTORS, TARGET, TILES_NAME, and the functions multiply_add, minimum, maximum,
// nearest_integer, times_power_of_two, zero_if_below and less_one_if_unequal.

enum {
    LANES = VECTOR_LANES * PANEL_VECTORS,
    ROWS_PER_FLUSH = 8 * TILE_ROWS, // a float32 sum is moved to float64 after this many terms
};

#define INLINE TARGET static inline __attribute__((always_inline))
#define EACH_ROW(r) _Pragma("GCC unroll 6") for (int(r) = 0; (r) < TILE_ROWS; (r)++)
#define EACH_VECTOR(v) _Pragma("GCC unroll 4") for (int(v) = 0; (v) < PANEL_VECTORS; (v)++)

// One value for each point of the panel.
typedef struct {
    Vector v[PANEL_VECTORS];
} Lanes;

INLINE Vector splat(float value) {
    return value - (Vector){0};
}

// 2^t for t ≤ 0. The polynomial is the minimax one on [−½, ½] with p(0) = 1, good to 1e-7, so the
// result is exactly 1 at 0 and never above it.
INLINE Vector exp2_of(Vector t) {
    t = maximum(t, splat(-125));
    const Vector whole = nearest_integer(t), f = t - whole;
    Vector p = multiply_add(splat(0.00132647313F), f, splat(0.00967151275F));
    p = multiply_add(p, f, splat(0.0555073373F));
    p = multiply_add(p, f, splat(0.240222421F));
    p = multiply_add(p, f, splat(0.693146978F));
    return times_power_of_two(multiply_add(p, f, splat(1)), whole);
}

INLINE void near_tile(const Lanes *panel, const Strip *strip, int row, Lanes h[TILE_ROWS]) {
    const StripRow *rows = strip->rows + row;
    EACH_ROW(r) EACH_VECTOR(v) h[r].v[v] = panel[strip->width].v[v] + rows[r].offset;
    for (int64_t column = 0; column < strip->numbers; column++) {
        EACH_ROW(r) {
            const Vector x = splat(rows[r].values[column]);
            EACH_VECTOR(v) h[r].v[v] = multiply_add(x, panel[column].v[v], h[r].v[v]);
        }
    }
    EACH_ROW(r) EACH_VECTOR(v) h[r].v[v] = minimum(h[r].v[v], splat(0));
}

INLINE void far_tile(const Lanes *panel, const StripRow *rows, int first, int end,
                     Lanes h[TILE_ROWS]) {
    EACH_ROW(r) EACH_VECTOR(v) h[r].v[v] = splat(0);
    for (int64_t column = first; column < end; column++) {
        EACH_ROW(r) {
            const Vector x = splat(rows[r].values[column]);
            EACH_VECTOR(v) {
                const Vector difference = x - panel[column].v[v];
                h[r].v[v] = multiply_add(difference, difference, h[r].v[v]);
            }
        }
    }
    EACH_ROW(r) EACH_VECTOR(v) h[r].v[v] *= -0.5F;
}

INLINE void add_codes(const Lanes *panel, const Strip *strip, int row, Lanes h[TILE_ROWS]) {
    for (int64_t column = strip->numbers; column < strip->width; column++) {
        EACH_ROW(r) {
            const Vector x = splat(strip->rows[row + r].values[column]);
            EACH_VECTOR(v) h[r].v[v] = less_one_if_unequal(h[r].v[v], x, panel[column].v[v]);
        }
    }
}

// h = −½‖x − y‖² for the strip's rows from `row` on.
INLINE void distance_tile(const Lanes *panel, const Strip *strip, int row, Lanes h[TILE_ROWS]) {
    if (row < strip->near_count)
        near_tile(panel, strip, row, h);
    else
        far_tile(panel, strip->rows + row, 0, strip->numbers, h);
    add_codes(panel, strip, row, h);
}

typedef struct {
    Lanes value; // k
    Lanes slope; // Σ k_σ / σ², so that ∂k/∂x = slope · (y − x)
} Gaussians;

INLINE Gaussians mixture_at(const Mixture *mixture, const Lanes *h) {
    Gaussians sum;
    EACH_VECTOR(v) sum.value.v[v] = sum.slope.v[v] = splat(0);
    for (const Exponential *term = mixture->terms; term < mixture->terms + mixture->count; term++) {
        const Vector half = splat(term->has_half), slope = splat(term->slope);
        EACH_VECTOR(v) {
            const Vector k = exp2_of(h->v[v] * term->scale), fourth = (k * k) * (k * k);
            sum.value.v[v] += multiply_add(fourth, half, k);
            sum.slope.v[v] = multiply_add(multiply_add(fourth, 4 * half, k), slope, sum.slope.v[v]);
        }
    }
    return sum;
}

INLINE Lanes kernel_at(const Mixture *mixture, bool is_single, const Lanes *h) {
    if (!is_single)
        return mixture_at(mixture, h).value;
    Lanes k;
    EACH_VECTOR(v) k.v[v] = exp2_of(h->v[v] * mixture->terms[0].scale);
    return k;
}

static inline bool has_one_bandwidth(const Mixture *mixture) {
    return mixture->count == 1 && !mixture->terms[0].has_half;
}

static inline int end_of_run(const Strip *strip, int first) {
    return first + ROWS_PER_FLUSH < strip->count ? first + ROWS_PER_FLUSH : strip->count;
}

INLINE void flush(Lanes partial, double *sums) {
    const float *values = (const float *)&partial;
#pragma omp simd
    for (int lane = 0; lane < LANES; lane++)
        sums[lane] += values[lane];
}

INLINE void sums_with(const Mixture *mixture, bool is_single, const Lanes *panel,
                      const Strip *strip, double *sums) {
    for (int first = 0; first < strip->count; first += ROWS_PER_FLUSH) {
        Lanes partial = {0};
        for (int row = first; row < end_of_run(strip, first); row += TILE_ROWS) {
            Lanes h[TILE_ROWS];
            distance_tile(panel, strip, row, h);
            EACH_ROW(r) {
                const Lanes k = kernel_at(mixture, is_single, &h[r]);
                const Vector weight = splat(strip->rows[row + r].weight);
                EACH_VECTOR(v) partial.v[v] = multiply_add(k.v[v], weight, partial.v[v]);
            }
        }
        flush(partial, sums);
    }
}

TARGET static void tile_sums(const Mixture *mixture, const float *panel, const Strip *strip,
                             double *sums) {
    if (has_one_bandwidth(mixture))
        sums_with(mixture, true, (const Lanes *)panel, strip, sums);
    else
        sums_with(mixture, false, (const Lanes *)panel, strip, sums);
}

INLINE void store(Lanes values, float min, int used, float *out) {
    EACH_VECTOR(v) {
        const Vector value = zero_if_below(values.v[v], splat(min));
        const int left = used - v * VECTOR_LANES;
        if (left >= VECTOR_LANES) {
            __builtin_memcpy(out + v * VECTOR_LANES, &value, sizeof value);
        } else {
            for (int lane = 0; lane < left; lane++)
                out[v * VECTOR_LANES + lane] = value[lane];
        }
    }
}

// With AVX2's 16 registers, gcc would keep the exponential's constants in some and a third of the
// tile's sums in memory, all through their loop. A call gives that loop every register.
TARGET static __attribute__((noinline)) void
distance_tile_apart(const Lanes *panel, const Strip *strip, int row, Lanes h[TILE_ROWS]) {
    Lanes in_registers[TILE_ROWS];
    distance_tile(panel, strip, row, in_registers);
    EACH_ROW(r) EACH_VECTOR(v) h[r].v[v] = in_registers[r].v[v];
}

INLINE void matrix_with(const Mixture *mixture, bool is_single, const Lanes *panel, int used,
                        const Strip *strip, float *out, int64_t stride) {
    for (int row = 0; row < strip->count; row += TILE_ROWS) {
        // The lines then arrive while the tile is computed, and no store waits for one.
        EACH_ROW(r)
        for (int lane = 0; lane < LANES; lane += 16)
            __builtin_prefetch(out + strip->rows[row + r].index * stride + lane, 1);
        Lanes h[TILE_ROWS];
        if (VECTOR_LANES == 8)
            distance_tile_apart(panel, strip, row, h);
        else
            distance_tile(panel, strip, row, h);
        EACH_ROW(r) {
            store(kernel_at(mixture, is_single, &h[r]), 0x1p-60F, used,
                  out + strip->rows[row + r].index * stride);
        }
    }
}

TARGET static void tile_matrix(const Mixture *mixture, const float *panel, int used,
                               const Strip *strip, float *out, int64_t stride) {
    if (has_one_bandwidth(mixture) && used == LANES)
        matrix_with(mixture, true, (const Lanes *)panel, LANES, strip, out, stride);
    else
        matrix_with(mixture, false, (const Lanes *)panel, used, strip, out, stride);
}

TARGET static void tile_distances(const float *panel, int used, const Strip *strip, float *out,
                                  int64_t stride) {
    for (int row = 0; row < strip->count; row += TILE_ROWS) {
        Lanes h[TILE_ROWS];
        far_tile((const Lanes *)panel, strip->rows + row, 0, strip->numbers, h);
        add_codes((const Lanes *)panel, strip, row, h);
        EACH_ROW(r) {
            EACH_VECTOR(v) h[r].v[v] *= -2;
            store(h[r], 0, used, out + strip->rows[row + r].index * stride);
        }
    }
}

// How hard each row of a run pulls each lane's point towards itself: weight · slope.
typedef struct {
    Lanes of_row[ROWS_PER_FLUSH];
} Pulls;

INLINE void plain_pulls(const Mixture *mixture, const Lanes *panel, const Strip *strip, int row,
                        Lanes *partial, Lanes *pulls) {
    Lanes h[TILE_ROWS];
    distance_tile(panel, strip, row, h);
    EACH_ROW(r) {
        const Gaussians k = mixture_at(mixture, &h[r]);
        const Vector weight = splat(strip->rows[row + r].weight);
        EACH_VECTOR(v) {
            partial->v[v] = multiply_add(k.value.v[v], weight, partial->v[v]);
            pulls[r].v[v] = k.slope.v[v] * weight;
        }
    }
}

INLINE void product_pulls(const Mixture *mixture, int split, const Lanes *panel, const Strip *strip,
                          int row, Lanes *partial, Lanes *left_pulls, Lanes *right_pulls) {
    Lanes left_h[TILE_ROWS], right_h[TILE_ROWS];
    far_tile(panel, strip->rows + row, 0, split, left_h);
    far_tile(panel, strip->rows + row, split, strip->width, right_h);
    for (int r = 0; r < TILE_ROWS; r++) {
        const Gaussians left = mixture_at(mixture, &left_h[r]);
        const Gaussians right = mixture_at(mixture, &right_h[r]);
        const float weight = strip->rows[row + r].weight;
        EACH_VECTOR(v) {
            partial->v[v] += left.value.v[v] * right.value.v[v] * weight;
            left_pulls[r].v[v] = left.slope.v[v] * right.value.v[v] * weight;
            right_pulls[r].v[v] = right.slope.v[v] * left.value.v[v] * weight;
        }
    }
}

// gradient += Σ_row pull · (y − x), for `columns` columns from `first` on.
INLINE void add_columns(const Lanes *panel, const StripRow *rows, int count, const Pulls *pulls,
                        const Lanes *total, int first, int columns, Lanes *gradient) {
    Lanes sum[TILE_ROWS];
    EACH_ROW(c) EACH_VECTOR(v) sum[c].v[v] = splat(0);
    for (int row = 0; row < count; row++) {
        const float *y = rows[row].values + first;
        EACH_ROW(c) EACH_VECTOR(v) {
            if (c < columns)
                sum[c].v[v] = multiply_add(splat(y[c]), pulls->of_row[row].v[v], sum[c].v[v]);
        }
    }
    EACH_ROW(c) EACH_VECTOR(v) {
        if (c < columns)
            gradient[first + c].v[v] +=
                multiply_add(-total->v[v], panel[first + c].v[v], sum[c].v[v]);
    }
}

TARGET static void add_pulls(const Lanes *panel, const StripRow *rows, int count,
                             const Pulls *pulls, int first, int end, Lanes *gradient) {
    Lanes total = {0};
    for (int row = 0; row < count; row++)
        EACH_VECTOR(v) total.v[v] += pulls->of_row[row].v[v];
    for (; first + TILE_ROWS <= end; first += TILE_ROWS)
        add_columns(panel, rows, count, pulls, &total, first, TILE_ROWS, gradient);
    for (; first + 2 <= end; first += 2)
        add_columns(panel, rows, count, pulls, &total, first, 2, gradient);
    if (first < end)
        add_columns(panel, rows, count, pulls, &total, first, 1, gradient);
}

TARGET static void tile_gradient(const Mixture *mixture, int split, const float *panel_values,
                                 const Strip *strip, double *sums, float *gradient_values) {
    const Lanes *panel = (const Lanes *)panel_values;
    Lanes *gradient = (Lanes *)gradient_values;
    __builtin_memset(gradient, 0, strip->width * sizeof *gradient);
    for (int first = 0; first < strip->count; first += ROWS_PER_FLUSH) {
        const int count = end_of_run(strip, first) - first;
        Lanes partial = {0};
        Pulls left, right;
        for (int r = 0; r < count; r += TILE_ROWS) {
            if (split > 0)
                product_pulls(mixture, split, panel, strip, first + r, &partial, left.of_row + r,
                              right.of_row + r);
            else
                plain_pulls(mixture, panel, strip, first + r, &partial, right.of_row + r);
        }
        flush(partial, sums);
        if (split > 0)
            add_pulls(panel, strip->rows + first, count, &left, 0, split, gradient);
        add_pulls(panel, strip->rows + first, count, &right, split, strip->width, gradient);
    }
}

const Tiles TILES_NAME = {LANES, tile_sums, tile_matrix, tile_distances, tile_gradient};
