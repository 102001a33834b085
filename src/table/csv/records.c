#include "table/csv/records.h"

#include "base/text.h"
#include "table/table.h"

#include <stdlib.h>
#if defined(__SSE2__)
#include <emmintrin.h>
#endif

// The buffer ends in line ends, so that loops need no other bound.
enum { FIRST_CAPACITY = 1 << 17, GROUP_BYTES = 32 };

typedef enum {
    SPLIT_DONE,
    SPLIT_CAREFULLY,
    SPLIT_MORE_FIELDS,
    SPLIT_MORE_TEXT,
    SPLIT_ZERO_BYTE,
    SPLIT_STRAY_QUOTE
} SplitOutcome;

static bool is_line_end(char letter) {
    return letter == '\n' || letter == '\r';
}

static bool holds_the_end(const Records *r) {
    return r->start + r->size == r->stream->size;
}

void records_seek(Records *records, int64_t offset) {
    records->start = min_i64(offset, records->stream->size);
    records->size = records->position = 0;
    records->is_faulty = false;
}

// Keeps the text from the position on, and adds to it.
static Status refill(Records *r) {
    const int64_t kept = r->size - r->position;
    if (kept >= r->capacity) {
        const int64_t capacity = max_i64(2 * r->capacity, FIRST_CAPACITY);
        char *buffer = realloc(r->buffer, capacity + GROUP_BYTES);
        if (!buffer)
            return FAIL("out of memory reading %s", r->stream->path);
        r->buffer = buffer, r->capacity = capacity;
    }
    memmove(r->buffer, r->buffer + r->position, kept);
    r->start += r->position;
    r->position = 0;
    r->size = min_i64(r->capacity, r->stream->size - r->start);
    memset(r->buffer + r->size, '\n', GROUP_BYTES);
    return stream_read(r->stream, r->start + kept, r->size - kept, r->buffer + kept);
}

// Stops at the next byte that is, or is not, a line end.
static Status advance_to(Records *r, bool line_end) {
    for (;;) {
        while (r->position < r->size && is_line_end(r->buffer[r->position]) != line_end)
            r->position++;
        if (r->position < r->size || holds_the_end(r))
            return STATUS_OK;
        TRY(refill(r));
    }
}

Status records_peek(Records *records, int64_t *offset) {
    TRY(advance_to(records, false));
    *offset = records->start + records->position;
    return STATUS_OK;
}

Status records_skip_line(Records *r) {
    TRY(advance_to(r, true));
    if (r->position + 1 >= r->size && !holds_the_end(r))
        TRY(refill(r));
    if (r->position < r->size) {
        const char *end = r->buffer + r->position;
        r->position = min_i64(r->position + 1 + (end[0] == '\r' && end[1] == '\n'), r->size);
    }
    return STATUS_OK;
}

// A bit for each byte of a group that is the delimiter, and for each quote or control character.
static inline void classify(const char *group, char delimiter, uint32_t *delimiters,
                            uint32_t *others) {
    *delimiters = *others = 0;
#if defined(__SSE2__)
    for (int half = 0; half < GROUP_BYTES; half += 16) {
        const __m128i bytes = _mm_loadu_si128((const __m128i *)(group + half));
        const __m128i controls = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8('\r')), bytes);
        const __m128i quotes = _mm_cmpeq_epi8(bytes, _mm_set1_epi8('"'));
        *delimiters |= (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(delimiter)))
                       << half;
        *others |= (uint32_t)_mm_movemask_epi8(_mm_or_si128(controls, quotes)) << half;
    }
#else
    for (int i = 0; i < GROUP_BYTES; i++) {
        *delimiters |= (uint32_t)(group[i] == delimiter) << i;
        *others |= (uint32_t)((unsigned char)group[i] <= '\r' || group[i] == '"') << i;
    }
#endif
    *others &= ~*delimiters;
}

// For a line without quotes.
static SplitOutcome split_quickly(Records *r, const char **end) {
    const char *field = r->buffer + r->position;
    Span *next = r->fields;
    for (const char *group = field;; group += GROUP_BYTES) {
        if (next + GROUP_BYTES >= r->fields + r->field_capacity)
            return SPLIT_MORE_FIELDS;
        uint32_t delimiters, others;
        classify(group, r->separator.delimiter, &delimiters, &others);
        for (delimiters &= (others - 1) & ~others; delimiters; delimiters &= delimiters - 1) {
            const char *delimiter = group + __builtin_ctz(delimiters);
            *next++ = (Span){field, (int)(delimiter - field)};
            field = delimiter + 1;
        }
        if (others) {
            *end = group + __builtin_ctz(others);
            *next++ = (Span){field, (int)(*end - field)};
            r->count = (int)(next - r->fields);
            return is_line_end(**end) ? SPLIT_DONE : SPLIT_CAREFULLY;
        }
    }
}

static bool ends_field(Separator separator, char letter) {
    return letter == separator.delimiter || is_line_end(letter) ||
           (separator.merges_blanks && letter == '\t');
}

static const char *skip_padding(Separator separator, const char *at) {
    while (is_blank(*at) && !ends_field(separator, *at))
        at++;
    return at;
}

// The closing quote, or `limit`. Notes whether it passed an escaped quote.
static const char *find_closing(const char *at, const char *limit, char escape, char *used) {
    for (*used = 0; at < limit; at++) {
        if (*at == escape && at[1] == '"')
            at++, *used = escape;
        else if (*at == '"')
            return at;
    }
    return limit;
}

// `*at` is the opening quote. It moves to the field's end, or stays if the field is malformed.
static SplitOutcome take_quoted(Records *r, const char **at) {
    const char *text = *at + 1, *limit = r->buffer + r->size, *closing = limit;
    for (const char *escape = "\"\\"; *escape; escape++) {
        const char *candidate = find_closing(text, limit, *escape, &r->escapes[r->count]);
        if (candidate == limit && (*escape == '"' || !holds_the_end(r)))
            return SPLIT_MORE_TEXT;
        const char *after = skip_padding(r->separator, candidate + 1);
        if (candidate < limit && ends_field(r->separator, *after)) {
            r->fields[r->count++] = (Span){text, (int)(candidate - text)};
            r->quoted_count++;
            *at = after;
            return SPLIT_DONE;
        }
        closing = *escape == '"' ? candidate : closing;
        if (closing[-1] != '\\')
            break;
    }
    // Taking it as text is safe only if the quote has not swallowed a line.
    r->malformed_count++;
    const bool has_lines = memchr(text, '\n', closing - text) || memchr(text, '\r', closing - text);
    return has_lines ? SPLIT_STRAY_QUOTE : SPLIT_DONE;
}

static SplitOutcome split_carefully(Records *r, const char **end) {
    const Separator separator = r->separator;
    const char *const start = r->buffer + r->position, *at = start;
    for (r->count = 0;; at++) {
        while (separator.merges_blanks && is_blank(*at))
            at++;
        if (separator.merges_blanks && is_line_end(*at) && r->count > 0)
            break;
        if (r->count == r->field_capacity)
            return SPLIT_MORE_FIELDS;
        const char *field = at = skip_padding(separator, at);
        const int count = r->count;
        const SplitOutcome split = *at == '"' ? take_quoted(r, &at) : SPLIT_DONE;
        if (split != SPLIT_DONE)
            return split;
        while (!ends_field(separator, *at))
            at++;
        if (r->count == count) {
            r->escapes[r->count] = 0;
            r->fields[r->count++] = (Span){field, (int)(at - field)};
        }
        if (is_line_end(*at))
            break;
    }
    *end = at;
    return memchr(start, '\0', at - start) ? SPLIT_ZERO_BYTE : SPLIT_DONE;
}

static void unescape(Span *field, char escape) {
    char *const text = (char *)field->text, *out = text;
    for (const char *at = text; at < text + field->length; *out++ = *at++)
        at += *at == escape && at[1] == '"';
    field->length = (int)(out - text);
}

static Status add_fields(Records *r) {
    if (r->field_capacity > TABLE_MAX_COLUMNS + 2 * GROUP_BYTES) {
        return RECORD_FAULT(
            r,
            "it has more than the limit of %s columns; if rows and columns are swapped, "
            "transpose the table",
            text_count(TABLE_MAX_COLUMNS).text);
    }
    free(r->fields);
    r->field_capacity = (int)max_i64(2 * (int64_t)r->field_capacity, 256);
    r->fields = malloc(r->field_capacity * (sizeof *r->fields + 1));
    if (!r->fields) {
        r->field_capacity = 0;
        return FAIL("out of memory reading %s", r->stream->path);
    }
    r->escapes = (char *)(r->fields + r->field_capacity);
    return STATUS_OK;
}

static Status add_text(Records *r) {
    if (holds_the_end(r))
        return RECORD_FAULT(r, "a quote opens and never closes; if the file is not cut short, "
                               "remove the quote, or double it inside a quoted field");
    if (r->size - r->position < TABLE_LONGEST_LINE)
        return refill(r);
    return RECORD_FAULT(
        r,
        "the row is longer than the limit of %d MiB; look for a quote that never closes, "
        "or for missing line ends",
        TABLE_LONGEST_LINE >> 20);
}

static Status recover(Records *r, SplitOutcome split) {
    if (split == SPLIT_ZERO_BYTE)
        return RECORD_FAULT(r, ZERO_BYTE_FAULT);
    if (split == SPLIT_STRAY_QUOTE)
        return RECORD_FAULT(r, "a quote opens here and closes in the middle of a field on a later "
                               "line; remove it, or double it inside a quoted field");
    return split == SPLIT_MORE_FIELDS ? add_fields(r) : add_text(r);
}

Status records_next(Records *r) {
    TRY(records_peek(r, &r->offset));
    r->count = 0;
    if (r->position == r->size)
        return STATUS_OK;
    if (!r->fields)
        TRY(add_fields(r));
    const bool is_simple = !r->separator.merges_blanks && r->separator.delimiter != NO_DELIMITER;
    for (;;) {
        const char *end = NULL;
        r->quoted_count = r->malformed_count = 0;
        SplitOutcome split = is_simple ? split_quickly(r, &end) : SPLIT_CAREFULLY;
        if (split == SPLIT_CAREFULLY)
            split = split_carefully(r, &end);
        if (split == SPLIT_DONE && end == r->buffer + r->size && !holds_the_end(r))
            split = SPLIT_MORE_TEXT;
        if (split == SPLIT_DONE) {
            r->position = end - r->buffer;
            break;
        }
        TRY(recover(r, split));
    }
    for (int i = 0; r->quoted_count > 0 && i < r->count; i++)
        if (r->escapes[i])
            unescape(&r->fields[i], r->escapes[i]);
    return STATUS_OK;
}

bool records_is_blank(const Records *r) {
    for (int i = 0; i < r->count; i++)
        if (span_trim(r->fields[i]).length > 0)
            return r->count == 1 && span_is(r->fields[0], "\x1a"); // the end mark of DOS
    // One "" is how a writer says that the row is real.
    return r->quoted_count == 0 || (r->quoted_count == r->count && r->count > 1);
}

Status records_locate(const Records *r, Status status) {
    if (status == STATUS_OK || !r->is_faulty)
        return status;
    const int64_t line = stream_line_number(r->stream, r->offset);
    return REFUSE("%s, line %s: %s", r->stream->path, text_count(line).text, error_message());
}

void records_release(Records *records) {
    free(records->buffer);
    free(records->fields);
    *records = (Records){0};
}
