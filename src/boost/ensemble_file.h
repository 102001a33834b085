// An ensemble in a model's file, as docs/formats.md describes it. Local.
#pragma once

#include "boost/ensemble.h"
#include "store/h5_reader.h"
#include "store/h5_writer.h"

// Stores the arrays, and returns their sizes, or NULL when memory runs out.
json_t *ensemble_put(H5Writer *writer, const Ensemble *ensemble);

// Refuses what ensemble_put could not have written for cells of this width. The arena owns it.
Status ensemble_get(const H5Reader *reader, const json_t *sizes, int width, Arena *arena,
                    Ensemble *ensemble);
