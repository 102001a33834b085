#include "table/encoding.h"

#include "table/cells/cell.h"
#include "table/stream.h"
#include "text/transcoder.h"
#include "text/unicode.h"

typedef struct {
    Span bytes;
    const char *name, *for_iconv;
} ByteOrderMark;

static Status find_mark(Stream *stream, const ByteOrderMark **found) {
    static const ByteOrderMark marks[] = {{{UTF8_BYTE_ORDER_MARK, 3}, "utf-8", NULL},
                                          {{"\xff\xfe\0\0", 4}, "utf-32", "UTF-32LE"},
                                          {{"\0\0\xfe\xff", 4}, "utf-32", "UTF-32BE"},
                                          {{"\xff\xfe", 2}, "utf-16", "UTF-16LE"},
                                          {{"\xfe\xff", 2}, "utf-16", "UTF-16BE"}};
    char start[4];
    const int size = (int)min_i64(sizeof start, stream->size);
    TRY(stream_read(stream, 0, size, start));
    for (int i = 0; i < LENGTH_OF(marks) && !*found; i++)
        if (span_equals((Span){start, (int)min_i64(size, marks[i].bytes.length)}, marks[i].bytes))
            *found = &marks[i];
    return STATUS_OK;
}

// What a range of bytes holds, as UTF-8. Zeros and escapes are those of UTF-16 and ISO 2022.
enum { NOT_UTF8 = 1, TWO_BYTE_CHARACTERS = 2, LONGER_CHARACTERS = 4 };

static Status survey(Stream *stream, RowRange bytes, unsigned *found) {
    char text[1 << 15];
    const int64_t end = bytes.first + bytes.count;
    for (int64_t at = bytes.first, size, valid; at < end && !(*found & NOT_UTF8); at += size) {
        size = min_i64(sizeof text, end - at);
        TRY(stream_read_utf8(stream, at, size, text, &valid));
        unsigned char highest = 0;
        for (int64_t i = 0; i < size; i++)
            highest = (unsigned char)text[i] > highest ? (unsigned char)text[i] : highest;
        *found |= highest >= 0xe0 ? LONGER_CHARACTERS : highest >= 0xc0 ? TWO_BYTE_CHARACTERS : 0;
        if (valid < size || memchr(text, '\0', size) || memmem(text, size, "\x1b$", 2))
            *found |= NOT_UTF8;
    }
    return STATUS_OK;
}

// Text in a code page is hardly ever valid UTF-8. But many a character of GBK, Big5 or EUC is also
// one of UTF-8's of two bytes, so a small file may be either.
static Status refuse_if_ambiguous(const Table *table, const char *encoding) {
    SCOPED(transcoder_close) Transcoder *transcoder = NULL;
    TRY(transcoder_open(encoding, &transcoder));
    char out[TRANSCODED_ROOM(4)];
    if (transcode(transcoder, span_of("aé,"), out) != 5 || out[0] != 'a' || (out[1] & 0xf0) != 0xe0)
        return STATUS_OK;
    return REFUSE("%s could be UTF-8 or %s text; save it as UTF-8 with a byte-order mark (in "
                  "pandas, encoding='utf-8-sig')",
                  table->path, encoding);
}

// NULL for UTF-8.
static Status choose_encoding(const Table *table, const char **encoding) {
    const Comm comm = table->comm;
    const ReadOptions *options = &table->rules->options;
    // A part's bytes are known only if it was UTF-8 when it was first opened.
    if (!options->encoding || (options->part && options->part->bytes > 0))
        return STATUS_OK;
    unsigned found = 0;
    TRY(comm_agree(comm, survey(table->stream, range_of_rank(comm, table->stream->size), &found)));
    comm_reduce_all(comm, &found, 1, MPI_UNSIGNED, MPI_BOR);
    *encoding = found & NOT_UTF8 ? options->encoding : NULL;
    return found == TWO_BYTE_CHARACTERS
               ? comm_agree(comm, refuse_if_ambiguous(table, options->encoding))
               : STATUS_OK;
}

Status table_decode_stream(Table *table) {
    const ByteOrderMark *mark = NULL;
    TRY(comm_agree(table->comm, find_mark(table->stream, &mark)));
    const char *encoding = mark ? mark->for_iconv : NULL;
    if (!mark)
        TRY(choose_encoding(table, &encoding));
    json_object_set_new(table->layout, "encoding",
                        json_string(mark       ? mark->name
                                    : encoding ? encoding
                                               : "utf-8"));
    table->stream->must_be_utf8 = !encoding;
    return encoding ? comm_agree(table->comm, stream_transcode(table->stream, encoding))
                    : STATUS_OK;
}

Status table_transcode_name(Table *table, const char *encoding, const char **name) {
    SCOPED(transcoder_close) Transcoder *transcoder = NULL;
    TRY(transcoder_open(encoding, &transcoder));
    const Span bytes = span_of(*name);
    char *text = ARENA_ARRAY(&table->arena, char, TRANSCODED_ROOM((int64_t)bytes.length));
    TRY(arena_status(&table->arena));
    if (transcode(transcoder, bytes, text) < 0)
        return REFUSE("%s: the name '%s' is not %s text; check --encoding", table->path,
                      excerpt_of(bytes).text, encoding);
    *name = text;
    return STATUS_OK;
}

Status table_decode_names(Table *table) {
    const char *encoding = table->rules->options.encoding;
    for (Column *column = table->columns; column < table->columns + table->column_count; column++) {
        if (!column->name || utf8_is_valid(span_of(column->name)))
            continue;
        if (!encoding)
            return REFUSE("%s: the name '%s' is not UTF-8 text; " ENCODING_ADVICE, table->path,
                          excerpt_of(span_of(column->name)).text);
        TRY(table_transcode_name(table, encoding, &column->name));
    }
    return STATUS_OK;
}
