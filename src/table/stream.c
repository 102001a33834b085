#include "table/stream.h"

#include "base/numbers.h"
#include "base/text.h"
#include "text/transcoder.h"
#include "text/unicode.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

// Resume points, of 40 kB each, let a rank start at its own rows. With gzseek, which decodes from
// the file's start, `convert` takes over 20% longer on two ranks, and more on more.
enum { PIECE_BYTES = 1 << 16, MAX_POINTS = 128, MIN_SPACING = 1 << 18, MAX_CARRY = 512 };

// All that is needed to decode the next piece.
typedef struct {
    z_stream *inflater; // zlib does not allow it to be moved
    int64_t file_offset, offset;
    bool is_between_members;
    bool is_within_line; // where an encoding such as ISO-2022-JP has a state, which cannot be kept
    int carried;
    char carry[MAX_CARRY];
} ResumePoint;

struct Decoder {
    int64_t file_size;
    Transcoder *transcoder; // may be NULL
    ResumePoint at, points[MAX_POINTS];
    int point_count, piece_size; // the piece ends at at.offset
    unsigned char input[PIECE_BYTES];
    char encoded[MAX_CARRY + PIECE_BYTES], piece[TRANSCODED_ROOM(MAX_CARRY + PIECE_BYTES)];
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

static int64_t count_line_ends(const char *text, int64_t size, char *previous) {
    int64_t count = 0;
    for (int64_t i = 0; i < size; *previous = text[i++])
        count += text[i] == '\r' || (text[i] == '\n' && *previous != '\r');
    return count;
}

// What follows the last line end is carried to the next piece, and so is part of a character.
static bool transcode_piece(Decoder *d, int size) {
    char *start = d->encoded + MAX_CARRY - d->at.carried;
    memcpy(start, d->at.carry, d->at.carried);
    const bool is_last = size < PIECE_BYTES;
    const char *end = d->encoded + MAX_CARRY + size;
    const char *line_end = is_last ? NULL : memrchr(end - MAX_CARRY / 2, '\n', MAX_CARRY / 2);
    Span text = {start, (int)((line_end ? line_end + 1 : end) - start)};
    d->piece_size = 0;
    if (!transcode_more(d->transcoder, &text, d->piece, &d->piece_size) ||
        (is_last && text.length > 0))
        return false;
    if (is_last)
        transcoder_restart(d->transcoder, d->piece, &d->piece_size);
    d->at.is_within_line = !line_end;
    memcpy(d->at.carry, text.text, d->at.carried = (int)(end - text.text));
    return true;
}

// The piece is empty at the end. If its bytes are not of the encoding, it stops short of them.
static Status decode_piece(const Stream *stream, bool *is_valid) {
    Decoder *d = stream->decoder;
    void *out = d->transcoder ? d->encoded + MAX_CARRY : d->piece;
    int size = (int)min_i64(PIECE_BYTES, d->file_size - d->at.file_offset);
    d->piece_size = 0;
    if (stream->is_gzipped) {
        TRY(inflate_piece(stream, out, &size));
    } else {
        TRY(read_file(stream, d->at.file_offset, size, out));
        d->at.file_offset += size;
    }
    d->piece_size = size;
    *is_valid = !d->transcoder || transcode_piece(d, size);
    d->at.offset += d->piece_size;
    return STATUS_OK;
}

static void decoder_release(Decoder *decoder) {
    if (!decoder)
        return;
    for (int i = 0; i < MAX_POINTS; i++)
        point_release(&decoder->points[i]);
    point_release(&decoder->at);
    transcoder_close(&decoder->transcoder);
    free(decoder);
}

static Status refuse_piece(Stream *stream) {
    const Decoder *d = stream->decoder;
    const int64_t within = count_line_ends(d->piece, d->piece_size, &(char){0});
    const int64_t line = stream_line_number(stream, d->at.offset - d->piece_size) + within;
    return REFUSE("%s, line %s: it is not %s text; unless the file is damaged or cut short, check "
                  "--encoding",
                  stream->path, text_count(line).text, stream->encoding);
}

static Status decode_all(Stream *stream, int64_t known_size) {
    const int64_t file_size = stream->decoder ? stream->decoder->file_size : stream->size;
    decoder_release(stream->decoder);
    Decoder *d = stream->decoder = calloc(1, sizeof *d);
    if (!d)
        return out_of_memory(stream);
    d->file_size = file_size;
    const int64_t spacing = max_i64(file_size / MAX_POINTS + 1, MIN_SPACING);
    if (stream->encoding)
        TRY(transcoder_open(stream->encoding, &d->transcoder));
    if (stream->is_gzipped) {
        d->at.inflater = calloc(1, sizeof *d->at.inflater);
        if (!d->at.inflater || inflateInit2(d->at.inflater, 16 + MAX_WBITS) != Z_OK)
            return out_of_memory(stream);
    }
    do {
        if (d->at.file_offset >= d->point_count * spacing && !d->at.is_within_line)
            TRY(point_copy(stream, &d->at, &d->points[d->point_count++]));
        bool is_valid;
        TRY(decode_piece(stream, &is_valid));
        if (!is_valid)
            return refuse_piece(stream);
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
    return stream->is_gzipped ? decode_all(stream, known_size) : STATUS_OK;
}

Status stream_transcode(Stream *stream, const char *encoding) {
    stream->encoding = encoding;
    return decode_all(stream, 0);
}

static Status seek(const Stream *stream, int64_t offset) {
    Decoder *d = stream->decoder;
    const ResumePoint *nearest = &d->points[d->point_count - 1];
    while (nearest->offset > offset)
        nearest--;
    if (offset < d->at.offset - d->piece_size || nearest->offset > d->at.offset) {
        d->piece_size = 0;
        TRY(point_copy(stream, nearest, &d->at));
        if (d->transcoder)
            transcoder_restart(d->transcoder, NULL, &d->piece_size);
    }
    while (d->at.offset <= offset) {
        bool is_valid;
        TRY(decode_piece(stream, &is_valid));
        if (d->piece_size == 0 || !is_valid)
            return refuse_changed(stream->path);
    }
    return STATUS_OK;
}

static Status read_unchecked(Stream *stream, int64_t offset, int64_t count, void *out) {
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

int64_t stream_line_number(Stream *stream, int64_t offset) {
    char text[1 << 14], previous = '\0';
    int64_t line = 1;
    for (int64_t at = 0, size; at < offset; at += size) {
        size = min_i64(sizeof text, offset - at);
        if (read_unchecked(stream, at, size, text) != STATUS_OK)
            break;
        line += count_line_ends(text, size, &previous);
    }
    return line;
}

// A read may start or end inside a character.
static bool is_in_character(Stream *stream, int64_t offset) {
    char text[7] = "";
    const int before = (int)min_i64(offset, 3);
    const int size = before + (int)min_i64(stream->size - offset, 4);
    if (read_unchecked(stream, offset - before, size, text) != STATUS_OK)
        return false;
    int start = before;
    while (start > 0 && (text[start] & 0xc0) == 0x80)
        start--;
    return start + utf8_valid_length((Span){text + start, size - start}) > before;
}

Status stream_read_utf8(Stream *stream, int64_t offset, int64_t count, char *out, int64_t *valid) {
    TRY(read_unchecked(stream, offset, count, out));
    const bool goes_on = offset >= stream->checked_start && offset <= stream->checked_end;
    int64_t at = goes_on ? min_i64(stream->checked_end - offset, count) : 0;
    while ((at += utf8_valid_length((Span){out + at, (int)(count - at)})) < count &&
           is_in_character(stream, offset + at))
        at++;
    stream->checked_start = goes_on ? stream->checked_start : offset;
    stream->checked_end = max_i64(goes_on ? stream->checked_end : 0, offset + at);
    *valid = at;
    return STATUS_OK;
}

Status stream_read(Stream *stream, int64_t offset, int64_t count, void *out) {
    if (!stream->must_be_utf8)
        return read_unchecked(stream, offset, count, out);
    int64_t valid;
    TRY(stream_read_utf8(stream, offset, count, out, &valid));
    if (valid == count)
        return STATUS_OK;
    const char *zero = memchr(out, '\0', count);
    const int64_t line = stream_line_number(stream, offset + (zero ? zero - (char *)out : valid));
    return REFUSE("%s, line %s: %s", stream->path, text_count(line).text,
                  zero ? ZERO_BYTE_FAULT : "it is not UTF-8 text; " ENCODING_ADVICE);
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
