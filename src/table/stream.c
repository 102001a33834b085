#include "table/stream.h"

#include "base/numbers.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

// Resume points, of 40 kB each, let a rank start at its own rows. With gzseek, which decodes from
// the file's start, `convert` takes over 20% longer on two ranks, and more on more.
enum { PIECE_BYTES = 1 << 16, MAX_POINTS = 128, MIN_SPACING = 1 << 18 };

// All that is needed to decode the next piece.
typedef struct {
    z_stream *inflater; // zlib does not allow it to be moved
    int64_t file_offset, offset;
    bool is_between_members;
    char carry[2];
    int carried;
} ResumePoint;

struct Decoder {
    int64_t file_size;
    iconv_t converter; // from UTF-16, or NULL
    ResumePoint at, points[MAX_POINTS];
    int point_count, piece_size; // the piece ends at at.offset
    unsigned char input[PIECE_BYTES];
    char units[2 + PIECE_BYTES], piece[2 * PIECE_BYTES];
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

static void point_release(ResumePoint *point) {
    if (point->inflater)
        inflateEnd(point->inflater);
    free(point->inflater);
    point->inflater = NULL;
}

static Status point_copy(const Stream *stream, const ResumePoint *from, ResumePoint *to) {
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
    ResumePoint *at = &stream->decoder->at;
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

// The first half of a surrogate pair that ends a piece is carried to the next.
static Status convert_units(const Stream *stream, int size) {
    Decoder *d = stream->decoder;
    char *in = d->units + 2 - d->at.carried, *out = d->piece;
    size_t left = size + d->at.carried;
    memcpy(d->units, d->at.carry, 2);
    iconv(d->converter, &in, &left, &out, &(size_t){sizeof d->piece});
    d->piece_size = (int)(out - d->piece);
    if (left > 0 && (left != 2 || errno != EINVAL || d->piece_size == 0))
        return REFUSE("%s is UTF-16 text that is damaged or cut short; save it again",
                      stream->path);
    memcpy(d->at.carry, in, d->at.carried = (int)left);
    return STATUS_OK;
}

// The piece is empty at the end.
static Status decode_piece(const Stream *stream) {
    Decoder *d = stream->decoder;
    void *out = stream->is_utf16 ? d->units + 2 : d->piece;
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

static void decoder_release(Decoder *decoder) {
    if (!decoder)
        return;
    for (int i = 0; i < MAX_POINTS; i++)
        point_release(&decoder->points[i]);
    point_release(&decoder->at);
    if (decoder->converter && (intptr_t)decoder->converter != -1)
        iconv_close(decoder->converter);
    free(decoder);
}

static Status decode_all(Stream *stream, const char *encoding, int64_t known_size) {
    const int64_t file_size = stream->decoder ? stream->decoder->file_size : stream->size;
    decoder_release(stream->decoder);
    Decoder *d = stream->decoder = calloc(1, sizeof *d);
    if (!d)
        return out_of_memory(stream);
    d->file_size = file_size;
    const int64_t spacing = max_i64(file_size / MAX_POINTS + 1, MIN_SPACING);
    if (encoding && (intptr_t)(d->converter = iconv_open("UTF-8", encoding)) == -1)
        return FAIL("cannot read %s as %s: %s", stream->path, encoding, strerror(errno));
    if (stream->is_gzipped) {
        d->at.inflater = calloc(1, sizeof *d->at.inflater);
        if (!d->at.inflater || inflateInit2(d->at.inflater, 16 + MAX_WBITS) != Z_OK)
            return out_of_memory(stream);
    }
    do {
        if (d->at.file_offset >= d->point_count * spacing)
            TRY(point_copy(stream, &d->at, &d->points[d->point_count++]));
        TRY(decode_piece(stream));
    } while (d->piece_size > 0 && known_size == 0);
    stream->size = known_size > 0 ? known_size : d->at.offset;
    // The checksums have been seen, and need not be computed on later passes.
    for (int i = 0; i < d->point_count && stream->is_gzipped; i++)
        inflateValidate(d->points[i].inflater, 0);
    return STATUS_OK;
}

Status stream_open(const char *path, int64_t known_size, Stream **opened) {
    Stream *stream = *opened = malloc(sizeof *stream);
    if (!stream)
        return FAIL("out of memory reading %s", path);
    *stream = (Stream){.path = path, .descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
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
    return stream->is_gzipped ? decode_all(stream, NULL, known_size) : STATUS_OK;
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
    return stream->is_utf16 ? decode_all(stream, is_big ? "UTF-16BE" : "UTF-16LE", 0) : STATUS_OK;
}

static Status seek(const Stream *stream, int64_t offset) {
    Decoder *d = stream->decoder;
    const ResumePoint *nearest = &d->points[d->point_count - 1];
    while (nearest->offset > offset)
        nearest--;
    if (offset < d->at.offset - d->piece_size || nearest->offset > d->at.offset) {
        d->piece_size = 0;
        TRY(point_copy(stream, nearest, &d->at));
    }
    while (d->at.offset <= offset) {
        TRY(decode_piece(stream));
        if (d->piece_size == 0)
            return refuse_changed(stream->path);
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
