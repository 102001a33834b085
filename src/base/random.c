#include "base/random.h"

#include "base/isa.h"
#include "base/numbers.h"

#include <math.h>
#include <stdbool.h>

RandomKey random_subkey(RandomKey key, uint64_t number) {
    return (RandomKey){mix_bits(mix_bits(key.bits + 0x9e3779b97f4a7c15U) ^ number)};
}

RandomKey random_key(uint64_t seed, const char *purpose) {
    RandomKey key = {seed};
    for (; *purpose; purpose++)
        key = random_subkey(key, (unsigned char)*purpose);
    return key;
}

Random random_stream(RandomKey key, uint64_t index) {
    return (Random){.key = key, .index = index};
}

// Philox-4×32-10, of Salmon, Moraes, Dror and Shaw (2011): turns a counter into four random words.
static inline void philox(uint64_t key, uint32_t words[4]) {
    uint32_t keys[2] = {(uint32_t)key, (uint32_t)(key >> 32)};
    uint32_t a = words[0], b = words[1], c = words[2], d = words[3];
#pragma GCC unroll 10
    for (int round = 0; round < 10; round++) {
        const uint64_t first = (uint64_t)0xd2511f53 * a, second = (uint64_t)0xcd9e8d57 * c;
        a = (uint32_t)(second >> 32) ^ b ^ keys[0], b = (uint32_t)second;
        c = (uint32_t)(first >> 32) ^ d ^ keys[1], d = (uint32_t)first;
        keys[0] += 0x9e3779b9, keys[1] += 0xbb67ae85;
    }
    words[0] = a, words[1] = b, words[2] = c, words[3] = d;
}

uint32_t random_word(Random *random) {
    if (random->words_left == 0) {
        const uint64_t block = random->next_block++, index = random->index;
        random->words[0] = (uint32_t)block, random->words[1] = (uint32_t)(block >> 32);
        random->words[2] = (uint32_t)index, random->words[3] = (uint32_t)(index >> 32);
        philox(random->key.bits, random->words);
        random->words_left = 4;
    }
    return random->words[--random->words_left];
}

static uint64_t random_bits(Random *random) {
    const uint64_t high = random_word(random);
    return high << 32 | random_word(random);
}

double random_uniform(Random *random) {
    return ((double)(random_bits(random) >> 12) + 0.5) * 0x1p-52;
}

double random_normal(Random *random) {
    const double radius = sqrt(-2 * log(random_uniform(random)));
    return radius * cos(2 * M_PI * random_uniform(random));
}

int64_t random_below(Random *random, int64_t limit) {
    return (int64_t)(((__uint128_t)random_bits(random) * (uint64_t)limit) >> 64);
}

// A Feistel network over the next even power of two, walked until it lands inside the range.
Permutation permutation_make(RandomKey key, int64_t size) {
    // Narrower halves reach too few of the orderings of a small set.
    Permutation permutation = {.size = size, .half_bits = 3};
    while (permutation.half_bits < 31 && (int64_t)1 << (2 * permutation.half_bits) < size)
        permutation.half_bits++;
    Random random = random_stream(key, 0);
    for (int round = 0; round < PERMUTATION_ROUNDS; round++)
        permutation.round_keys[round] = random_bits(&random);
    return permutation;
}

static inline uint64_t scramble(const Permutation *permutation, uint64_t value, bool is_inverse) {
    const int bits = permutation->half_bits;
    const uint64_t mask = ((uint64_t)1 << bits) - 1;
    uint64_t left = value >> bits, right = value & mask;
#pragma GCC unroll 6
    for (int i = 0; i < PERMUTATION_ROUNDS; i++) {
        const int round = is_inverse ? PERMUTATION_ROUNDS - 1 - i : i;
        const uint64_t mixed = left ^ (mix_bits(right ^ permutation->round_keys[round]) & mask);
        left = right;
        right = mixed;
    }
    return right << bits | left;
}

int64_t permutation_at(const Permutation *permutation, int64_t position) {
    do
        position = (int64_t)scramble(permutation, position, false);
    while (position >= permutation->size);
    return position;
}

int64_t permutation_position_of(const Permutation *permutation, int64_t value) {
    do
        value = (int64_t)scramble(permutation, value, true);
    while (value >= permutation->size);
    return value;
}

enum { BATCH = 256 };

// One walk is a chain of multiplications and a branch that cannot be predicted. Many walks in step
// fill the vectors, and those still outside the range are kept together without a branch.
ISA_BODY void walk_batch(Permutation permutation, int left, int64_t *values) {
    int64_t walking[BATCH];
    int places[BATCH];
    for (int i = 0; i < left; i++)
        walking[i] = values[i], places[i] = i;
    while (left > 0) {
#pragma omp simd
        for (int i = 0; i < left; i++)
            walking[i] = (int64_t)scramble(&permutation, walking[i], false);
        int outside = 0;
        for (int i = 0; i < left; i++) {
            places[outside] = places[i];
            values[places[i]] = walking[outside] = walking[i];
            outside += walking[i] >= permutation.size;
        }
        left = outside;
    }
}

ISA_VARIANTS(walk_batch, (const Permutation *permutation, int count, int64_t *values),
             (*permutation, count, values))

void permutation_apply(const Permutation *permutation, int64_t count, int64_t *positions) {
    // Narrower vectors cannot multiply 64-bit numbers.
    const Isa isa = isa_chosen() == ISA_AVX512 ? ISA_AVX512 : ISA_PORTABLE;
    for (int64_t first = 0; first < count; first += BATCH)
        ISA_VARIANT(isa, walk_batch)
    (permutation, (int)min_i64(BATCH, count - first), positions + first);
}

void permutation_list(const Permutation *permutation, int64_t first, int64_t count,
                      int64_t *values) {
    for (int64_t i = 0; i < count; i++)
        values[i] = first + i;
    permutation_apply(permutation, count, values);
}
