// A file's bytes at any offset, after gzip and an encoding other than UTF-8 are undone. Such a file
// is decoded once when it is opened, which checks it, finds its size and leaves points from which
// to resume; it is never held in memory. Every function is local.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

#define ZERO_BYTE_FAULT                                                                            \
    "it holds a zero byte, so the file is damaged, is not a table, or needs an --encoding such "   \
    "as "                                                                                          \
    "utf-16le; mmd_dist reads delimited text, Parquet, HDF5, .npy and IDX"

typedef struct Decoder Decoder;

typedef struct Stream {
    const char *path; // borrowed
    int descriptor;
    int64_t size;
    bool is_gzipped;
    const char *encoding; // borrowed; NULL unless the text is transcoded
    bool must_be_utf8;    // reads refuse anything else
    int64_t checked_start, checked_end;
    Decoder *decoder; // NULL for a plain file
} Stream;

// A `known_size` above 0, from an earlier opening, spares a gzipped file that first pass.
Status stream_open(const char *path, int64_t known_size, Stream **opened);

// Makes later reads give UTF-8. Refuses bytes that the encoding does not have, with their line.
Status stream_transcode(Stream *stream, const char *encoding);

// The range must lie inside the size.
Status stream_read(Stream *stream, int64_t offset, int64_t count, void *out);

// The same, and counts the bytes before the first that is not UTF-8. What an earlier read found
// valid is not looked at again.
Status stream_read_utf8(Stream *stream, int64_t offset, int64_t count, char *out, int64_t *valid);

// From 1. It reads all that comes before.
int64_t stream_line_number(Stream *stream, int64_t offset);

void stream_close(Stream **stream);

static inline Status refuse_changed(const char *path) {
    return REFUSE("%s changed while it was being read; run again once it is complete", path);
}
