// Looks for terms that explain a pool's residuals, in the manner of Friedman's MARS: a term that is
// in the model, or a part of one, times a new factor. All is local.
#pragma once

#include "estimate/model/pool.h"

typedef struct TermSearch TermSearch;

// Check arena_status afterwards.
TermSearch *term_search_create(const Pool *pool, Arena *arena);

// Offers the pool the most promising terms. With `is_wide`, the products of all pairs of plain
// terms are tried too, which need neither to matter alone. Returns whether every part of the model
// has now been tried as a parent.
bool search_terms(TermSearch *search, Pool *pool, double noise, bool is_wide);

// Sets the prices of all the pool's terms, for its residuals as they are.
void price_terms(TermSearch *search, Pool *pool);
