#include "table/array/binary.h"

#include "base/text.h"
#include "table/cells/evidence.h"
#include "text/number_text.h"
#include "text/time_text.h"

#include <inttypes.h>
#include <math.h>

// A slab fits the second-level cache, but the slabs of many datasets may add up to more.
enum { SLAB_BYTES = 1 << 19, ALL_SLABS_BYTES = 1 << 24 };

Status binary_begin(Table *table, BinaryTable *binary, LoadRows *load, int slab_count) {
    *binary = (BinaryTable){.table = table,
                            .load = load,
                            .fields = ARENA_ARRAY(&table->arena, Field, table->column_count),
                            .slabs = ARENA_ARRAY(&table->arena, Slab, slab_count),
                            .slab_count = slab_count};
    return arena_status(&table->arena);
}

Status binary_begin_one_slab(Table *table, size_t state_size, LoadRows *load, const char *format) {
    static const TableReader reader = {
        .read_chunk = binary_read_chunk, .close = binary_close, .settle = pending_settle};
    table->reader = &reader;
    table->state = arena_alloc(&table->arena, 1, state_size);
    TRY(arena_status(&table->arena));
    json_object_set_new(table->layout, "format", json_string(format));
    return binary_begin(table, table->state, load, 1);
}

void binary_lay_out_matrix(Table *table, Field first, bool by_columns) {
    BinaryTable *binary = table->state;
    binary->slabs[0] = (Slab){.row_bytes = table->column_count * (int64_t)first.element.bytes,
                              .by_columns = by_columns};
    for (int c = 0; c < table->column_count; c++, first.offset += first.element.bytes)
        binary->fields[c] = first;
}

static uint64_t read_bits(const char *at, Element element) {
    const bool is_big_endian = element.is_swapped == (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
    uint64_t bits = 0;
    for (int i = 0; i < element.bytes; i++)
        bits = bits << 8 | (unsigned char)at[is_big_endian ? i : element.bytes - 1 - i];
    const uint64_t sign = element.kind == ELEMENT_SIGNED ? 1ULL << (8 * element.bytes - 1) : 0;
    return (bits ^ sign) - sign;
}

#define READ_AS(type, at)                                                                          \
    __extension__({                                                                                \
        type value_read;                                                                           \
        memcpy(&value_read, at, sizeof value_read);                                                \
        (double)value_read;                                                                        \
    })

static double read_number(const char *at, const Field *field) {
    const Element element = field->element;
    if (element.bytes > 8)
        return READ_AS(long double, at);
    const uint64_t bits = read_bits(at, element);
    const uint32_t low_bits = (uint32_t)bits;
    if (element.kind == ELEMENT_FLOAT)
        return element.bytes == 8   ? READ_AS(double, &bits)
               : element.bytes == 4 ? READ_AS(float, &low_bits)
                                    : half_to_double((uint16_t)bits);
    if (field->ticks_a_second > 0)
        return bits == 1ULL << 63 ? NAN
                                  : (double)((int64_t)bits / (long double)field->ticks_a_second);
    return element.kind == ELEMENT_SIGNED ? (double)(int64_t)bits : (double)bits;
}

static bool is_stored_as_text(const Field *field) {
    return field->element.kind >= ELEMENT_BYTES || field->labels.names;
}

static Span read_label(const Field *field, int64_t code) {
    for (int i = 0; field->label_codes && i < field->labels.count; i++)
        if (field->label_codes[i] == code)
            return span_of(field->labels.names[i]);
    const bool is_known = !field->label_codes && code >= 0 && code < field->labels.count;
    return span_of(is_known ? field->labels.names[code] : "");
}

static Span format_number(const char *at, const Field *field, char *out) {
    const double value = read_number(at, field);
    if (isnan(value) || field->is_boolean)
        return span_of(isnan(value) ? "" : value != 0 ? "true" : "false");
    if (field->ticks_a_second > 0)
        return (Span){out, (field->is_duration ? number_format : time_format)(value, out)};
    if (field->element.kind == ELEMENT_FLOAT)
        return (Span){out, field->element.bytes <= 4 ? number_format_float((float)value, out)
                                                     : number_format(value, out)};
    const uint64_t bits = read_bits(at, field->element);
    return (Span){out, value < 0x1p63 ? number_format_integer((int64_t)bits, out)
                                      : sprintf(out, "%" PRIu64, bits)};
}

static Span read_text(const BinaryTable *binary, const char *at, const Field *field) {
    const Element element = field->element;
    if (element.kind == ELEMENT_BYTES)
        return (Span){at, (int)strnlen(at, element.bytes)};
    if (element.kind == ELEMENT_POINTER) {
        const char *text;
        memcpy(&text, at, sizeof text);
        return text ? (Span){text, (int)strnlen(text, TABLE_LONGEST_LINE)} : span_of("");
    }
    if (element.kind != ELEMENT_UCS4)
        return field->labels.names ? read_label(field, (int64_t)read_bits(at, element))
                                   : format_number(at, field, binary->text);
    int length = 0;
    for (int i = 0; i < element.bytes; i += 4) {
        const uint64_t code = read_bits(at + i, (Element){ELEMENT_UNSIGNED, 4, element.is_swapped});
        if (code == 0)
            break;
        length += utf8_encode((uint32_t)code, binary->text + length);
    }
    return (Span){binary->text, length};
}

void binary_close(void *state) {
    if (state)
        transcoder_close(&((BinaryTable *)state)->transcoder);
}

static Status transcode_cell(BinaryTable *binary, int64_t row, int column, Span *cell) {
    Table *table = binary->table->owner;
    const char *encoding = table->rules->options.encoding;
    if (!binary->transcoder)
        TRY(transcoder_open(encoding, &binary->transcoder));
    if (TRANSCODED_ROOM(cell->length) > binary->transcoded_room) {
        binary->transcoded_room = 2 * TRANSCODED_ROOM((int64_t)cell->length);
        binary->transcoded = ARENA_ARRAY(&table->arena, char, binary->transcoded_room);
    }
    TRY(arena_status(&table->arena));
    *cell = (Span){binary->transcoded, transcode(binary->transcoder, *cell, binary->transcoded)};
    return cell->length >= 0
               ? STATUS_OK
               : REFUSE("%s, column '%s': row %s is not %s text; check --encoding", table->path,
                        table->columns[column].name, text_count(row + 1).text, encoding);
}

// Where a field's cells are, for some rows.
typedef struct {
    const char *first;
    int64_t stride;
} Place;

// Loads ahead as far as `end`.
static Status locate(BinaryTable *binary, const Field *field, RowRange rows, int64_t end,
                     Place *place) {
    Slab *slab = &binary->slabs[field->slab];
    if (rows.first < slab->first || rows.first + rows.count > slab->first + slab->count) {
        slab->first = rows.first;
        slab->count = min_i64(slab->capacity, end - rows.first);
        const Status status = binary->load(binary, slab);
        slab->count = status == STATUS_OK ? slab->count : 0;
        TRY(status);
    }
    place->stride = slab->by_columns ? field->element.bytes : slab->row_bytes;
    place->first = slab->data + field->offset * (slab->by_columns ? slab->count : 1) +
                   (rows.first - slab->first) * place->stride;
    return STATUS_OK;
}

#define WIDEN(type)                                                                                \
    for (int row = 0; row < rows; row++, out += width, place.first += place.stride)                \
        for (int k = 0; k < length; k++)                                                           \
    out[k] = READ_AS(type, place.first + k * sizeof(type))

// `length` neighbouring fields of one type.
static void widen(const Field *field, Place place, int rows, int length, int width,
                  double *restrict out) {
    const Element e = field->element;
    const int bytes = e.is_swapped || field->ticks_a_second > 0 ? 0 : e.bytes;
    if (e.kind == ELEMENT_FLOAT && bytes == 4)
        WIDEN(float);
    else if (e.kind == ELEMENT_FLOAT && bytes == 8)
        WIDEN(double);
    else if (e.kind == ELEMENT_UNSIGNED && bytes == 1)
        WIDEN(uint8_t);
    else if (e.kind == ELEMENT_SIGNED && bytes == 4)
        WIDEN(int32_t);
    else if (e.kind == ELEMENT_SIGNED && bytes == 8)
        WIDEN(int64_t);
    else
        for (int row = 0; row < rows; row++, out += width, place.first += place.stride)
            for (int k = 0; k < length; k++)
                out[k] = read_number(place.first + k * e.bytes, field);
}

static bool follows(const Field *next, const Field *field) {
    return next->slab == field->slab && next->offset == field->offset + field->element.bytes &&
           next->element.kind == field->element.kind &&
           next->element.bytes == field->element.bytes &&
           next->element.is_swapped == field->element.is_swapped &&
           next->ticks_a_second == field->ticks_a_second && !next->labels.names;
}

static Status read_as_text(BinaryTable *binary, Scan *scan, RowRange rows, int column) {
    const Field *field = &binary->fields[column];
    Place place;
    TRY(locate(binary, field, rows, scan->end, &place));
    for (int row = 0; row < rows.count; row++) {
        Span cell = read_text(binary, place.first + row * place.stride, field);
        if (field->is_transcoded)
            TRY(transcode_cell(binary, rows.first + row, column, &cell));
        TRY(scan_put_cell(scan, (int)(rows.first - scan->first) + row, column, cell));
    }
    return STATUS_OK;
}

static Status read_rows(BinaryTable *binary, Scan *scan, RowRange rows) {
    const int *columns = scan->as_numbers.columns, width = scan->as_numbers.count;
    for (int i = 0; i < scan->as_texts.count; i++)
        TRY(read_as_text(binary, scan, rows, scan->as_texts.columns[i]));
    for (int slot = 0, length; slot < width; slot += length) {
        const Field *field = &binary->fields[columns[slot]];
        length = 1;
        if (is_stored_as_text(field)) {
            TRY(read_as_text(binary, scan, rows, columns[slot]));
            continue;
        }
        while (slot + length < width && !binary->slabs[field->slab].by_columns &&
               follows(&binary->fields[columns[slot + length]],
                       &binary->fields[columns[slot + length - 1]]))
            length++;
        Place place;
        TRY(locate(binary, field, rows, scan->end, &place));
        widen(field, place, (int)rows.count, length, width,
              scan->numbers + (rows.first - scan->first) * width + slot);
    }
    return STATUS_OK;
}

Status binary_read_chunk(void *state, Scan *scan) {
    BinaryTable *binary = state;
    const int64_t end = scan->first + scan->count, step = binary->slabs[0].capacity;
    for (int64_t first = scan->first; first < end; first += step)
        TRY(read_rows(binary, scan, (RowRange){0, first, min_i64(step, end - first)}));
    return STATUS_OK;
}

static Status allocate_slabs(Table *table, BinaryTable *binary) {
    int64_t row_bytes = 0, widest = 1, longest = NUMBER_TEXT_SIZE + TIME_TEXT_SIZE;
    for (const Slab *slab = binary->slabs; slab < binary->slabs + binary->slab_count; slab++) {
        row_bytes += min_i64(slab->row_bytes, TABLE_LONGEST_LINE + 1);
        widest = max_i64(widest, slab->by_columns ? 8 : slab->row_bytes);
    }
    if (row_bytes > TABLE_LONGEST_LINE)
        return REFUSE("a row of %s takes more than the limit of %s; store fewer or shorter columns",
                      table->path, text_bytes(TABLE_LONGEST_LINE).text);
    int64_t capacity = 1;
    while (capacity < table->rows.total && 2 * capacity * widest <= SLAB_BYTES &&
           2 * capacity * row_bytes <= ALL_SLABS_BYTES)
        capacity *= 2;
    for (Slab *slab = binary->slabs; slab < binary->slabs + binary->slab_count; slab++) {
        slab->capacity = capacity;
        slab->data = arena_alloc(&table->arena, capacity, slab->row_bytes);
    }
    for (int c = 0; c < table->column_count; c++)
        longest = max_i64(longest, binary->fields[c].element.bytes);
    binary->text = ARENA_ARRAY(&table->arena, char, longest);
    return arena_status(&table->arena);
}

static Status check_cell(BinaryTable *binary, int64_t row, int column, Span *cell,
                         int *is_encoded) {
    const Table *table = binary->table;
    if (binary->fields[column].is_transcoded)
        return transcode_cell(binary, row, column, cell);
    if (utf8_is_valid(*cell))
        return STATUS_OK;
    *is_encoded = true;
    return table->rules->options.encoding
               ? STATUS_OK
               : REFUSE("%s, column '%s': row %s is not UTF-8 text; " ENCODING_ADVICE, table->path,
                        table->columns[column].name, text_count(row + 1).text);
}

// From the slabs, since through a scan it takes a quarter longer.
static Status gather_evidence(BinaryTable *binary, ColumnList texts, Evidence *evidence,
                              int *is_encoded) {
    const Table *table = binary->table;
    const int64_t end = table->rows.first + table->rows.count, step = binary->slabs[0].capacity;
    for (int64_t first = table->rows.first; first < end && texts.count > 0; first += step) {
        const RowRange rows = {0, first, min_i64(step, end - first)};
        for (int i = 0; i < texts.count; i++) {
            const Field *field = &binary->fields[texts.columns[i]];
            Place place;
            TRY(locate(binary, field, rows, end, &place));
            for (int64_t row = 0; row < rows.count; row++) {
                Span cell = read_text(binary, place.first + row * place.stride, field);
                TRY(check_cell(binary, first + row, texts.columns[i], &cell, &is_encoded[i]));
                evidence_add(&evidence[i], table->rules, first + row, cell);
            }
        }
    }
    return STATUS_OK;
}

// As with a file, --encoding is for a column that is not UTF-8, which is then read again.
static Status read_evidence(BinaryTable *binary, ColumnList texts, Evidence *evidence,
                            int *is_encoded) {
    const Comm comm = binary->table->comm;
    TRY(comm_agree(comm, gather_evidence(binary, texts, evidence, is_encoded)));
    if (!binary->table->rules->options.encoding)
        return STATUS_OK;
    comm_reduce_all(comm, is_encoded, texts.count, MPI_INT, MPI_MAX);
    bool has_any = false;
    for (int i = 0; i < texts.count; i++)
        has_any |= binary->fields[texts.columns[i]].is_transcoded = is_encoded[i];
    if (!has_any)
        return STATUS_OK;
    memset(evidence, 0, texts.count * sizeof *evidence);
    return comm_agree(comm, gather_evidence(binary, texts, evidence, is_encoded));
}

// As in StoredType.
static const char *format_of(Element element) {
    static const char *const integers[2][9] = {{[1] = "C", [2] = "S", [4] = "I", [8] = "L"},
                                               {[1] = "c", [2] = "s", [4] = "i", [8] = "l"}};
    if (element.kind == ELEMENT_FLOAT)
        return element.bytes <= 4 ? "f" : "g";
    return element.bytes <= 8 ? integers[element.kind == ELEMENT_SIGNED][element.bytes] : NULL;
}

Status binary_finish(Table *table) {
    BinaryTable *binary = table->state;
    SCOPED_ARENA(scratch);
    int *texts = ARENA_ARRAY(&scratch, int, table->column_count), count = 0;
    for (int c = 0; c < table->column_count && texts; c++) {
        const Field *field = &binary->fields[c];
        const bool is_float = field->element.kind == ELEMENT_FLOAT;
        Column *column = &table->columns[c];
        column->type = field->is_boolean                                  ? COLUMN_BOOLEAN
                       : field->ticks_a_second > 0 && !field->is_duration ? COLUMN_TIME
                                                                          : COLUMN_NUMBER;
        column->style.is_duration = field->is_duration;
        column->needs_text = column->type != COLUMN_NUMBER;
        column->fits_float = field->element.bytes <= (is_float ? 4 : 2);
        column->is_half = field->was_half || (is_float && field->element.bytes == 2);
        column->longest = field->is_boolean ? (int)strlen("false") : NUMBER_TEXT_SIZE;
        if (!is_stored_as_text(field) && column->type == COLUMN_NUMBER)
            column->stored.format = column->is_half ? "e" : format_of(field->element);
        if (is_stored_as_text(field))
            texts[count++] = c;
        else if (column->type == COLUMN_NUMBER && !is_float && !field->is_duration &&
                 field->element.bytes == 8)
            column->pending = PENDING_DIGITS;
    }
    Evidence *evidence = ARENA_ARRAY(&scratch, Evidence, count);
    int *is_encoded = ARENA_ARRAY(&scratch, int, count);
    TRY(comm_agree(table->comm, evidence && texts && is_encoded ? allocate_slabs(table, binary)
                                                                : arena_status(&scratch)));
    TRY(read_evidence(binary, (ColumnList){count, texts}, evidence, is_encoded));
    evidence_pool(table->comm, evidence, count, 0);
    decide_column_types(table, evidence, texts, count);
    return comm_agree(table->comm, arena_status(&table->arena));
}
