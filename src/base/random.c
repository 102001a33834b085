#include "base/random.h"

#include "base/numbers.h"

#include <Random123/philox.h>
#include <math.h>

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

uint32_t random_word(Random *random) {
    if (random->words_left == 0) {
        const uint64_t block = random->next_block++, index = random->index, key = random->key.bits;
        const philox4x32_ctr_t words =
            philox4x32(((philox4x32_ctr_t){{(uint32_t)block, (uint32_t)(block >> 32),
                                            (uint32_t)index, (uint32_t)(index >> 32)}}),
                       ((philox4x32_key_t){{(uint32_t)key, (uint32_t)(key >> 32)}}));
        for (int i = 0; i < 4; i++)
            random->words[i] = words.v[i];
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

static int64_t walk(const Permutation *permutation, uint64_t value, int first_round, int step) {
    const int bits = permutation->half_bits;
    const uint64_t mask = ((uint64_t)1 << bits) - 1;
    do {
        uint64_t left = value >> bits, right = value & mask;
        for (int i = 0, round = first_round; i < PERMUTATION_ROUNDS; i++, round += step) {
            const uint64_t mixed = left ^ (mix_bits(right ^ permutation->round_keys[round]) & mask);
            left = right;
            right = mixed;
        }
        value = right << bits | left;
    } while (value >= (uint64_t)permutation->size);
    return (int64_t)value;
}

int64_t permutation_at(const Permutation *permutation, int64_t position) {
    return walk(permutation, position, 0, 1);
}

int64_t permutation_position_of(const Permutation *permutation, int64_t value) {
    return walk(permutation, value, PERMUTATION_ROUNDS - 1, -1);
}
