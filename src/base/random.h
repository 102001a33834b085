// Counter-based random numbers. A stream is named by seed, purpose and a global index, never by
// rank, so any rank can reproduce any stream.
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t bits;
} RandomKey;

RandomKey random_key(uint64_t seed, const char *purpose);

// An independent key for each number: a step, an epoch, an ensemble member.
RandomKey random_subkey(RandomKey key, uint64_t number);

typedef struct {
    RandomKey key;
    uint64_t index, next_block;
    uint32_t words[4];
    int words_left;
} Random;

Random random_stream(RandomKey key, uint64_t index);
uint32_t random_word(Random *random);
double random_uniform(Random *random); // in (0, 1), ends excluded
double random_normal(Random *random);
int64_t random_below(Random *random, int64_t limit);

// A random bijection of [0, size) that is computed, not stored.
enum { PERMUTATION_ROUNDS = 6 };
typedef struct {
    int64_t size;
    int half_bits;
    uint64_t round_keys[PERMUTATION_ROUNDS];
} Permutation;

Permutation permutation_make(RandomKey key, int64_t size);
int64_t permutation_at(const Permutation *permutation, int64_t position);
int64_t permutation_position_of(const Permutation *permutation, int64_t value);

// permutation_at for many positions, several times as fast: any in place, or consecutive ones.
void permutation_apply(const Permutation *permutation, int64_t count, int64_t *positions);
void permutation_list(const Permutation *permutation, int64_t first, int64_t count,
                      int64_t *values);
