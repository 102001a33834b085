// A file's bytes at any offset, after gzip and UTF-16 are undone. Such a file is decoded once when
// it is opened, which checks it, finds its size and leaves points from which to resume; it is never
// held in memory. Every function is local.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct Decoder Decoder;

typedef struct Stream {
    const char *path; // borrowed
    int descriptor;
    int64_t size;
    bool is_gzipped, is_utf16;
    Decoder *decoder; // NULL for a plain file
} Stream;

// A `known_size` above 0, from an earlier opening, spares a gzipped file that first pass.
Status stream_open(const char *path, int64_t known_size, Stream **opened);

// Makes later reads give UTF-8, if the bytes are UTF-16.
Status stream_decode_text(Stream *stream);

// The range must lie inside the size.
Status stream_read(Stream *stream, int64_t offset, int64_t count, void *out);

void stream_close(Stream **stream);

static inline Status refuse_changed(const char *path) {
    return REFUSE("%s changed while it was being read; run again once it is complete", path);
}
