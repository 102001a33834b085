#include "boost/perceptron.h"

#include "boost/product.h"

#include <string.h>

// 8 bits of an activation, 10 of an error and 6 of the rows make the 24 of a float32.
static const float MAX_ACTIVATION = 8, ACTIVATION_STEPS = 32, MAX_ERROR = 1024;

enum { MAX_INDICATED_LEVELS = 8, CHUNK_VALUES = CHUNK_ROWS * UNITS };

// A level or a missing cell that is rarer gets no input.
static const float MIN_INDICATED_SHARE = 0.03F;

static inline float limited(float value, float limit) {
    const float raised = value > -limit ? value : -limit;
    return raised < limit ? raised : limit;
}

// To a multiple of 1 / ACTIVATION_STEPS.
static inline float rounded_activation(float value) {
    return (value + 0x1.8p18F) - 0x1.8p18F;
}

static inline float rounded_error(float value) {
    return (limited(value, MAX_ERROR) + 0x1.8p23F) - 0x1.8p23F;
}

static float *add_input(Perceptron *network, int column) {
    if (network->input_count == MAX_INPUTS)
        return NULL;
    network->columns[network->input_count] = column;
    return network->values[network->input_count++];
}

static void add_column(Perceptron *network, const BinnedColumn *column, int index) {
    const bool is_category = column->mapper.is_category;
    float *values = is_category ? NULL : add_input(network, index);
    if (values)
        memcpy(values, column->values, sizeof column->values);
    for (int bin = is_category ? 0 : column->mapper.missing_bin, count = 0;
         bin < column_bins(column) && count < MAX_INDICATED_LEVELS; bin++) {
        const float share = column->shares[bin];
        values = share >= MIN_INDICATED_SHARE && share < 1 ? add_input(network, index) : NULL;
        count += values != NULL;
        for (int other = 0; values && other < BYTE_BINS; other++)
            values[other] = 2 * ((float)(other == bin) - share);
    }
}

void perceptron_start(BinnedColumns columns, const int *ranking, RandomKey key,
                      Perceptron *network) {
    memset(network, 0, sizeof *network);
    float *ones = add_input(network, 0);
    for (int bin = 0; bin < BYTE_BINS; bin++)
        ones[bin] = 1;
    for (int c = 0; c < columns.count; c++)
        add_column(network, &columns.of[ranking[c]], ranking[c]);
    Random random = random_stream(key, 0);
    const double first = sqrt(12.0 / network->input_count), later = 1.4 * sqrt(12.0 / UNITS);
    for (int k = UNITS; k < weight_count(network); k++)
        network->weights[k] =
            (float)((random_uniform(&random) - 0.5) * (k < layer_start(0) ? later : first));
}

bool perceptron_is_valid(const Perceptron *network, int columns) {
    bool is_valid = network->input_count > 0 && network->input_count <= MAX_INPUTS &&
                    all_finite(network->weights, MAX_WEIGHTS);
    for (int k = 0; is_valid && k < network->input_count; k++)
        is_valid = network->columns[k] >= 0 && network->columns[k] < columns &&
                   all_finite(network->values[k], BYTE_BINS);
    return is_valid;
}

// z times a smooth step from 0 to 1, which is close to SiLU. With `slopes`, it rounds the values.
ISA_BODY void activate(int rows, float *restrict values, float *restrict slopes) {
    if (slopes) {
#pragma omp simd
        for (int k = 0; k < rows * UNITS; k++) {
            const float z = values[k], t = limited(z * 0.5F, 1), gap = 1 - t * t,
                        step = 0.5F + t * (0.5F + 0.25F * gap), value = z * step;
            slopes[k] = step + 0.75F * t * gap;
            values[k] = rounded_activation(value < MAX_ACTIVATION ? value : MAX_ACTIVATION);
        }
    }
    const int plain = slopes ? 0 : rows * UNITS;
#pragma omp simd
    for (int k = 0; k < plain; k++) {
        const float z = values[k], t = limited(z * 0.5F, 1),
                    value = z * (0.5F + t * (0.5F + 0.25F * (1 - t * t)));
        values[k] = value < MAX_ACTIVATION ? value : MAX_ACTIVATION;
    }
    for (int i = 0; i < rows; i++) {
        values[i * UNITS + UNITS - 1] = 1;
        if (slopes)
            slopes[i * UNITS + UNITS - 1] = 0;
    }
}

typedef struct {
    _Alignas(64) float inputs[MAX_INPUTS][CHUNK_ROWS];
    float units[HIDDEN_LAYERS][CHUNK_VALUES];
    float outputs[CHUNK_ROWS];
} Chunk;

ISA_BODY void forward(Isa isa, const Perceptron *network, int rows, Chunk *chunk,
                      float (*slopes)[CHUNK_VALUES]) {
    for (int l = 0; l < HIDDEN_LAYERS; l++) {
        const float *weights = network->weights + layer_start(l);
        multiply(isa, l == 0 ? &(Product){rows, UNITS, network->input_count, chunk->inputs[0], 1,
                                          CHUNK_ROWS, weights, chunk->units[0], UNITS}
                             : &(Product){rows, UNITS, UNITS, chunk->units[l - 1], UNITS, 1,
                                          weights, chunk->units[l], UNITS});
        activate((int)round_up(rows, PRODUCT_ROWS), chunk->units[l], slopes ? slopes[l] : NULL);
    }
    for (int64_t i = 0; i < rows; i++)
        chunk->outputs[i] = unit_dot(chunk->units[HIDDEN_LAYERS - 1] + i * UNITS, network->weights);
}

static void load_inputs(const Perceptron *network, const uint8_t *bins, int first, int count,
                        int at, Chunk *chunk) {
    for (int k = 0; k < network->input_count; k++) {
        const uint8_t *cells = tile_column(bins, network->columns[k]) + first;
        const float *restrict values = network->values[k];
        float *restrict inputs = chunk->inputs[k] + at;
        for (int i = 0; i < count; i++)
            inputs[i] = values[cells[i]];
    }
}

ISA_BODY void add_outputs(const Perceptron *network, TileRows rows, float factor, float *scores) {
    Chunk chunk;
    memset(chunk.inputs, 0, network->input_count * sizeof chunk.inputs[0]);
    for (int first = rows.begin; first < rows.end; first += CHUNK_ROWS) {
        const int count = (int)min_i64(CHUNK_ROWS, rows.end - first);
        load_inputs(network, rows.bins, first, count, 0, &chunk);
        forward(rows.isa, network, count, &chunk, NULL);
        for (int i = 0; i < count; i++)
            scores[first + i] += factor * score_rounded(chunk.outputs[i]);
    }
}

ISA_VARIANTS(add_outputs, (const Perceptron *network, TileRows rows, float factor, float *scores),
             (network, rows, factor, scores))

void perceptron_add(const void *term, TileRows rows, float factor, float *scores) {
    ISA_VARIANT(rows.isa, add_outputs)(term, rows, factor, scores);
}

struct Backpropagation {
    Chunk chunk;
    float slopes[HIDDEN_LAYERS][CHUNK_VALUES], errors[2][CHUNK_VALUES], products[UNITS * UNITS];
    float transposed[HIDDEN_LAYERS][UNITS * UNITS];
    float scores[CHUNK_ROWS], labels[CHUNK_ROWS], weights[CHUNK_ROWS];
    // The factors that keep the errors in range: on the residuals, and from one layer to the next.
    float residual_scale, scales[HIDDEN_LAYERS];
    const Descent *descent;
    const Perceptron *network;
};

Backpropagation *backpropagation_create(const Descent *descent, Arena *arena) {
    Backpropagation *b = ARENA_ARRAY(arena, Backpropagation, 1);
    if (!b)
        return NULL;
    // Precision is worth more than the full pull of a few heavy rows.
    const BinnedRows *rows = descent->rows;
    const double mean = (rows->fitted_weight + rows->held_out_weight) / fmax(rows->total_rows, 1);
    b->descent = descent;
    b->residual_scale = (float)(MAX_ERROR / (descent->loss->max_residual *
                                             clip(8 * mean, 0x1p-100, rows->heaviest)));
    return b;
}

ISA_BODY void add_products(const float *products, int count, int64_t *sums) {
#pragma omp simd
    for (int k = 0; k < count; k++)
        sums[k] += (int32_t)(products[k] * ACTIVATION_STEPS);
}

ISA_BODY void add_chunk(Backpropagation *b, int rows, int64_t *sums) {
    const Perceptron *network = b->network;
    const Isa isa = b->descent->rows->isa;
    Chunk *chunk = &b->chunk;
    for (int k = 0; k < network->input_count; k++) {
#pragma omp simd
        for (int i = 0; i < CHUNK_ROWS; i++)
            chunk->inputs[k][i] = rounded_activation(chunk->inputs[k][i]);
    }
    forward(isa, network, rows, chunk, b->slopes);
    float residuals[CHUNK_ROWS], curvatures[CHUNK_ROWS], output[UNITS] = {0};
    for (int i = 0; i < rows; i++)
        b->scores[i] += chunk->outputs[i];
    b->descent->loss->derivatives(rows, b->scores, b->labels, residuals, curvatures);
    float *errors = b->errors[0], *earlier = b->errors[1];
    for (int i = 0; i < rows; i++) {
        const float residual = rounded_error(residuals[i] * b->weights[i] * b->residual_scale);
#pragma omp simd
        for (int j = 0; j < UNITS; j++) {
            output[j] += residual * chunk->units[HIDDEN_LAYERS - 1][i * UNITS + j];
            earlier[i * UNITS + j] = residual * network->weights[j];
        }
    }
    add_products(output, UNITS, sums);
    for (int l = HIDDEN_LAYERS - 1; l >= 0; l--) {
        const float scale = b->scales[l], *slopes = b->slopes[l];
#pragma omp simd
        for (int k = 0; k < rows * UNITS; k++)
            errors[k] = rounded_error(earlier[k] * slopes[k] * scale);
        const int from = l == 0 ? network->input_count : UNITS;
        multiply(isa, l == 0 ? &(Product){from, UNITS, rows, chunk->inputs[0], CHUNK_ROWS, 1,
                                          errors, b->products, UNITS}
                             : &(Product){from, UNITS, rows, chunk->units[l - 1], 1, UNITS, errors,
                                          b->products, UNITS});
        add_products(b->products, from * UNITS, sums + layer_start(l));
        if (l > 0)
            multiply(isa, &(Product){rows, UNITS, UNITS, errors, UNITS, 1, b->transposed[l],
                                     earlier, UNITS});
    }
}

ISA_VARIANTS(add_chunk, (Backpropagation * b, int rows, int64_t *sums), (b, rows, sums))

static void prepare(Backpropagation *b, const Perceptron *network) {
    b->network = network;
    float largest = 0x1p-20F;
    for (int j = 0; j < UNITS - 1; j++)
        largest = fabsf(network->weights[j]) > largest ? fabsf(network->weights[j]) : largest;
    b->scales[HIDDEN_LAYERS - 1] = 1 / largest;
    for (int l = 1; l < HIDDEN_LAYERS; l++) {
        const float *weights = network->weights + layer_start(l);
        float *transposed = b->transposed[l], squares[UNITS] = {0};
        for (int j = 0; j < UNITS; j++)
            for (int k = 0; k < UNITS; k++)
                transposed[j * UNITS + k] = weights[k * UNITS + j];
        for (int j = 0; j < UNITS; j++)
            for (int k = 0; k < UNITS; k++)
                squares[k] += transposed[j * UNITS + k] * transposed[j * UNITS + k];
        largest = 0x1p-20F;
        for (int k = 0; k < UNITS - 1; k++)
            largest = squares[k] > largest ? squares[k] : largest;
        b->scales[l - 1] = 1.5F / sqrtf(largest);
    }
}

void backpropagate(Backpropagation *b, const Perceptron *network, Slots slots, int64_t *sums) {
    const Descent *descent = b->descent;
    prepare(b, network);
    memset(sums, 0, weight_count(network) * sizeof *sums);
    int held = 0;
    for (Stretch stretch = {.rows = descent->rows, .slots = slots}; stretch_next(&stretch);) {
        const float *scores = spool_read(descent->scores, stretch.index, 1);
        for (int first = stretch.begin, count; first < stretch.end; first += count) {
            count = (int)min_i64(CHUNK_ROWS - held, stretch.end - first);
            load_inputs(network, stretch.tile->bins, first, count, held, &b->chunk);
            memcpy(b->scores + held, scores + first, count * sizeof(float));
            memcpy(b->labels + held, stretch.tile->labels + first, count * sizeof(float));
            memcpy(b->weights + held, stretch.tile->weights + first, count * sizeof(float));
            held = (held + count) % CHUNK_ROWS;
            if (held == 0)
                ISA_VARIANT(descent->rows->isa, add_chunk)(b, CHUNK_ROWS, sums);
        }
    }
    if (held > 0)
        ISA_VARIANT(descent->rows->isa, add_chunk)(b, held, sums);
}

ISA_BODY void scale_sums(const Backpropagation *b, const int64_t *sums, float *gradient) {
    float factor = 1 / (b->residual_scale * ACTIVATION_STEPS);
    for (int j = 0; j < UNITS; j++)
        gradient[j] = (float)sums[j] * factor;
    for (int l = HIDDEN_LAYERS - 1; l >= 0; l--) {
        const int first = layer_start(l),
                  count = (l == 0 ? b->network->input_count : UNITS) * UNITS;
        factor /= b->scales[l];
        for (int k = first; k < first + count; k++)
            gradient[k] = (float)sums[k] * factor;
    }
}

ISA_VARIANTS(scale_sums, (const Backpropagation *b, const int64_t *sums, float *gradient),
             (b, sums, gradient))

void gradient_from_sums(const Backpropagation *b, const int64_t *sums, float *gradient) {
    ISA_VARIANT(b->descent->rows->isa, scale_sums)(b, sums, gradient);
}
