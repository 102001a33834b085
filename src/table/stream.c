#include "table/stream.h"

#include "base/numbers.h"
#include "text/unicode.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

// A resume point of a gzipped file takes 40 kB.
enum { PIECE_BYTES = 1 << 16, MAX_POINTS = 128, FIRST_SPACING = 1 << 20 };

// All that is needed to decode the next piece.
typedef struct {
    z_stream *inflater; // zlib does not allow it to be moved
    int64_t file_offset, offset;
    bool is_between_members;
    uint32_t high_surrogate;
} Point;

struct Decoder {
    int64_t file_size, spacing;
    bool is_big_endian;
    Point at, points[MAX_POINTS];
    int point_count, piece_size; // the piece ends at at.offset
    unsigned char input[PIECE_BYTES], units[PIECE_BYTES];
    char piece[2 * PIECE_BYTES];
};

static Status out_of_memory(const Stream *stream) {
    return FAIL("out of memory reading %s", stream->path);
}

static Status read_file(const Stream *stream, int64_t offset, int64_t count, void *out) {
    for (int64_t done = 0; done < count;) {
        const ssize_t size =
            pread(stream->descriptor, (char *)out + done, count - done, offset + done);
        if (size == 0)
            return REFUSE("%s shrank while it was being read; run again once it is complete",
                          stream->path);
        if (size < 0 && errno != EINTR)
            return FAIL("cannot read %s: %s", stream->path, strerror(errno));
        done += max_i64(size, 0);
    }
    return STATUS_OK;
}

static void point_release(Point *point) {
    if (point->inflater)
        inflateEnd(point->inflater);
    free(point->inflater);
    point->inflater = NULL;
}

static Status point_copy(const Stream *stream, const Point *from, Point *to) {
    point_release(to);
    *to = *from;
    if (!from->inflater)
        return STATUS_OK;
    to->inflater = malloc(sizeof *to->inflater);
    if (!to->inflater || inflateCopy(to->inflater, from->inflater) != Z_OK) {
        free(to->inflater);
        to->inflater = NULL;
        return out_of_memory(stream);
    }
    to->file_offset -= to->inflater->avail_in;
    to->inflater->avail_in = 0;
    return STATUS_OK;
}

static Status refill_input(const Stream *stream) {
    Decoder *d = stream->decoder;
    z_stream *z = d->at.inflater;
    z->next_in = d->input;
    z->avail_in = (uInt)min_i64(PIECE_BYTES, d->file_size - d->at.file_offset);
    d->at.file_offset += z->avail_in;
    return read_file(stream, d->at.file_offset - z->avail_in, z->avail_in, d->input);
}

// Fills `out` unless the data end. Members may follow each other, and zeros may follow them.
static Status inflate_piece(const Stream *stream, void *out, int *size) {
    Point *at = &stream->decoder->at;
    z_stream *z = at->inflater;
    z->next_out = out;
    z->avail_out = PIECE_BYTES;
    while (z->avail_out > 0) {
        if (z->avail_in == 0)
            TRY(refill_input(stream));
        if (z->avail_in == 0 && at->is_between_members)
            break;
        if (at->is_between_members && *z->next_in == 0) {
            z->next_in++, z->avail_in--;
            continue;
        }
        const int result = inflate(z, Z_NO_FLUSH);
        at->is_between_members = result == Z_STREAM_END;
        if (result == Z_STREAM_END)
            inflateReset(z);
        else if (result == Z_MEM_ERROR)
            return out_of_memory(stream);
        else if (result != Z_OK)
            return REFUSE("%s is a damaged gzip file (%s); copy or compress it again", stream->path,
                          result == Z_BUF_ERROR || !z->msg ? "it is cut short" : z->msg);
    }
    *size = PIECE_BYTES - (int)z->avail_out;
    return STATUS_OK;
}

static Status convert_units(const Stream *stream, int size) {
    Decoder *d = stream->decoder;
    uint32_t *high = &d->at.high_surrogate;
    bool is_valid = size % 2 == 0 && (size > 0 || *high == 0);
    d->piece_size = 0;
    for (int i = 0; i < size && is_valid; i += 2) {
        uint32_t code = d->units[i + d->is_big_endian] | d->units[i + !d->is_big_endian] << 8;
        is_valid = (*high != 0) == ((code & 0xfc00) == 0xdc00);
        code = *high ? 0x10000 + ((*high & 0x3ff) << 10) + (code & 0x3ff) : code;
        *high = code >= 0xd800 && code < 0xdc00 ? code : 0;
        if (!*high)
            d->piece_size += utf8_encode(code, d->piece + d->piece_size);
    }
    return is_valid && (d->piece_size > 0 || size == 0)
               ? STATUS_OK
               : REFUSE("%s is UTF-16 text that is damaged or cut short; save it again",
                        stream->path);
}

// The piece is empty at the end.
static Status decode_piece(const Stream *stream) {
    Decoder *d = stream->decoder;
    void *out = stream->is_utf16 ? (void *)d->units : d->piece;
    int size = (int)min_i64(PIECE_BYTES, d->file_size - d->at.file_offset);
    d->piece_size = 0;
    if (stream->is_gzipped) {
        TRY(inflate_piece(stream, out, &size));
    } else {
        TRY(read_file(stream, d->at.file_offset, size, out));
        d->at.file_offset += size;
    }
    d->piece_size = size;
    if (stream->is_utf16)
        TRY(convert_units(stream, size));
    d->at.offset += d->piece_size;
    return STATUS_OK;
}

// When the points run out, every second one is dropped.
static Status leave_point(const Stream *stream) {
    Decoder *d = stream->decoder;
    if (d->point_count == MAX_POINTS) {
        for (int i = 1; i < MAX_POINTS; i++) {
            if (i % 2 == 1)
                point_release(&d->points[i]);
            else
                d->points[i / 2] = d->points[i], d->points[i] = (Point){0};
        }
        d->point_count /= 2;
        d->spacing *= 2;
    }
    return point_copy(stream, &d->at, &d->points[d->point_count++]);
}

static void decoder_release(Decoder *decoder) {
    for (int i = 0; decoder && i < MAX_POINTS; i++)
        point_release(&decoder->points[i]);
    if (decoder)
        point_release(&decoder->at);
    free(decoder);
}

static Status decode_all(Stream *stream, bool is_big_endian) {
    const int64_t file_size = stream->decoder ? stream->decoder->file_size : stream->size;
    decoder_release(stream->decoder);
    Decoder *d = stream->decoder = calloc(1, sizeof *d);
    if (!d)
        return out_of_memory(stream);
    d->file_size = file_size, d->spacing = FIRST_SPACING, d->is_big_endian = is_big_endian;
    if (stream->is_gzipped) {
        d->at.inflater = calloc(1, sizeof *d->at.inflater);
        if (!d->at.inflater || inflateInit2(d->at.inflater, 16 + MAX_WBITS) != Z_OK)
            return out_of_memory(stream);
    }
    do {
        if (d->at.offset >= d->point_count * d->spacing)
            TRY(leave_point(stream));
        TRY(decode_piece(stream));
    } while (d->piece_size > 0);
    stream->size = d->at.offset;
    // The checksums have been seen, and need not be computed on later passes.
    for (int i = 0; i < d->point_count && stream->is_gzipped; i++)
        inflateValidate(d->points[i].inflater, 0);
    return STATUS_OK;
}

Status stream_open(const char *path, Stream **opened) {
    Stream *stream = *opened = malloc(sizeof *stream);
    if (!stream)
        return FAIL("out of memory reading %s", path);
    *stream = (Stream){path, open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    struct stat file;
    if (stream->descriptor < 0 || fstat(stream->descriptor, &file) != 0)
        return REFUSE("cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(file.st_mode))
        return REFUSE("cannot read %s: %s", path,
                      S_ISDIR(file.st_mode) ? "it is a folder; name a file in it"
                                            : "it is a pipe or a device, and a table is read more "
                                              "than once; save it to a file");
    stream->size = file.st_size;
    unsigned char magic[2] = {0};
    TRY(read_file(stream, 0, min_i64(sizeof magic, stream->size), magic));
    stream->is_gzipped = magic[0] == 0x1f && magic[1] == 0x8b;
    return stream->is_gzipped ? decode_all(stream, false) : STATUS_OK;
}

Status stream_decode_text(Stream *stream) {
    unsigned char start[4] = {0};
    TRY(stream_read(stream, 0, min_i64(sizeof start, stream->size), start));
    // Without a byte-order mark, the zeros of Latin letters give it away.
    const bool is_little = (start[0] == 0xff && start[1] == 0xfe) ||
                           (start[0] && !start[1] && start[2] && !start[3] && stream->size > 3);
    const bool is_big =
        (start[0] == 0xfe && start[1] == 0xff) || (!start[0] && start[1] && !start[2] && start[3]);
    stream->is_utf16 = is_little || is_big;
    return stream->is_utf16 ? decode_all(stream, is_big) : STATUS_OK;
}

static Status seek(const Stream *stream, int64_t offset) {
    Decoder *d = stream->decoder;
    const Point *nearest = &d->points[d->point_count - 1];
    while (nearest->offset > offset)
        nearest--;
    if (offset < d->at.offset - d->piece_size || nearest->offset > d->at.offset) {
        d->piece_size = 0;
        TRY(point_copy(stream, nearest, &d->at));
    }
    while (d->at.offset <= offset) {
        TRY(decode_piece(stream));
        if (d->piece_size == 0)
            return REFUSE("%s changed while it was being read; run again once it is complete",
                          stream->path);
    }
    return STATUS_OK;
}

Status stream_read(Stream *stream, int64_t offset, int64_t count, void *out) {
    const Decoder *d = stream->decoder;
    if (!d)
        return read_file(stream, offset, count, out);
    for (int64_t done = 0; done < count;) {
        TRY(seek(stream, offset + done));
        const int64_t left = d->at.offset - (offset + done), size = min_i64(left, count - done);
        memcpy((char *)out + done, d->piece + d->piece_size - left, size);
        done += size;
    }
    return STATUS_OK;
}

void stream_close(Stream **stream) {
    if (!*stream)
        return;
    decoder_release((*stream)->decoder);
    if ((*stream)->descriptor >= 0)
        close((*stream)->descriptor);
    free(*stream);
    *stream = NULL;
}
