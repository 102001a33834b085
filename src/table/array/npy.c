// NumPy's .npy. Its header is a Python literal:
//     {'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), }
// in which a record array has a list such as [('age', '<i8'), ('city', '<U6')] for its descr.
#include "table/array/raw_array.h"
#include "table/encoding.h"
#include "table/formats.h"
#include "text/unicode.h"

#include <stdlib.h>

enum { LONGEST_HEADER = 1 << 24 };

typedef struct {
    Table *table;
    char *at;
    int member_count; // 0 for a plain array, whose type is the first member's
    char **names, **types;
    bool is_fortran;
    int rank;
    int64_t sizes[5];
} NpyHeader;

static bool take(NpyHeader *header, const char *word) {
    header->at += strspn(header->at, " \n");
    const bool is_there = strncmp(header->at, word, strlen(word)) == 0;
    header->at += is_there ? strlen(word) : 0;
    return is_there;
}

// Terminates the string in place. A backslash protects the next character.
static char *take_string(NpyHeader *header) {
    if (!take(header, "'") && !take(header, "\""))
        return NULL;
    char *text = header->at, *out = text;
    const char quote = text[-1];
    for (; *header->at != quote; *out++ = *header->at++) {
        header->at += *header->at == '\\';
        if (!*header->at)
            return NULL;
    }
    header->at++;
    *out = '\0';
    return text;
}

static bool take_types(NpyHeader *header) {
    if (!take(header, "["))
        return (header->types[0] = take_string(header)) != NULL;
    for (header->member_count = 0; !take(header, "]"); take(header, ",")) {
        const int m = header->member_count++;
        if (!take(header, "(") || !(header->names[m] = take_string(header)) || !take(header, ",") ||
            !(header->types[m] = take_string(header)) || !take(header, ")"))
            return false;
    }
    return header->member_count > 0;
}

static bool take_shape(NpyHeader *header) {
    if (!take(header, "("))
        return false;
    for (header->rank = 0; !take(header, ")"); take(header, ",")) {
        if (!is_digit(*header->at) || header->rank > 32)
            return false;
        header->sizes[min_i64(header->rank++, 4)] =
            min_i64(strtoll(header->at, &header->at, 10), 1LL << 56);
        take(header, "L");
    }
    return true;
}

// NumPy sorts the three keys, but other writers need not.
static bool parse_header(NpyHeader *header) {
    bool has_types = false, has_order = false, has_shape = false;
    if (!take(header, "{"))
        return false;
    for (int i = 0; i < 3; i++, take(header, ",")) {
        const char *key = take_string(header);
        if (!key || !take(header, ":"))
            return false;
        if (strcmp(key, "descr") == 0)
            has_types = take_types(header);
        else if (strcmp(key, "shape") == 0)
            has_shape = take_shape(header);
        else if (strcmp(key, "fortran_order") == 0)
            has_order = (header->is_fortran = take(header, "True")) || take(header, "False");
    }
    return has_types && has_order && has_shape && take(header, "}");
}

static double ticks_a_second(const char *unit) {
    static const struct {
        const char *unit;
        double ticks;
    } units[] = {{"[D]", 1 / 86400.0}, {"[h]", 1 / 3600.0}, {"[m]", 1 / 60.0}, {"[s]", 1},
                 {"[ms]", 1e3},        {"[us]", 1e6},       {"[ns]", 1e9}};
    for (int i = 0; i < LENGTH_OF(units); i++)
        if (strcmp(unit, units[i].unit) == 0)
            return units[i].ticks;
    return 0;
}

static bool parse_type(const char *type, Field *field) {
    if (strlen(type) < 3 || !strchr("<>|=", type[0]))
        return false;
    char *unit;
    const long size = strtol(type + 2, &unit, 10);
    if (size < 1 || size > TABLE_LONGEST_LINE / 4)
        return false;
    const char kind = type[1], other_order = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '>' : '<';
    const bool is_word = size == 1 || size == 2 || size == 4 || size == 8;
    field->element = (Element){kind == 'f'                  ? ELEMENT_FLOAT
                               : kind == 'S'                ? ELEMENT_BYTES
                               : kind == 'U'                ? ELEMENT_UCS4
                               : kind == 'u' || kind == 'b' ? ELEMENT_UNSIGNED
                                                            : ELEMENT_SIGNED,
                               (int)(kind == 'U' ? 4 * size : size), type[0] == other_order};
    field->is_boolean = kind == 'b';
    field->is_duration = kind == 'm';
    field->ticks_a_second = kind == 'M' || kind == 'm' ? ticks_a_second(unit) : 0;
    if (kind == 'M' || kind == 'm')
        return size == 8 && field->ticks_a_second > 0;
    if (kind == 'f')
        return !*unit &&
               (is_word ? size > 1 : size == sizeof(long double) && type[0] != other_order);
    return !*unit && (strchr("SUV", kind) || (strchr("iub", kind) && is_word));
}

static Status refuse_type(const Table *table, const char *type) {
    if (strcmp(type, "|O") == 0)
        return REFUSE("%s holds Python objects as a pickle, which only Python reads; save "
                      "array.astype(float) or array.astype(str), or write CSV",
                      table->path);
    return REFUSE("%s has a NumPy type that cannot be read ('%.20s'); save real numbers, booleans, "
                  "strings, or datetime64 or timedelta64 in days or less",
                  table->path, type);
}

static bool is_padding(const NpyHeader *header, int member) {
    return !header->names[member][0] && strncmp(header->types[member], "|V", 2) == 0;
}

static Status describe_records(const NpyHeader *header, int64_t data_offset) {
    Table *table = header->table;
    if (header->rank != 1)
        return REFUSE("%s is a record array of %d dimensions; save array.ravel()", table->path,
                      header->rank);
    int count = 0;
    for (int m = 0; m < header->member_count; m++)
        count += !is_padding(header, m);
    TRY(table_make_columns(table, count));
    table->rows = range_of_rank(table->comm, header->sizes[0]);
    TRY(raw_array_begin(table, data_offset, "npy"));
    BinaryTable *binary = table->state;
    for (int m = 0, c = 0; m < header->member_count; m++) {
        Field field = {.slab = 0, .offset = binary->slabs[0].row_bytes};
        if (!parse_type(header->types[m], &field) ||
            (header->types[m][1] == 'V' && !is_padding(header, m)))
            return refuse_type(table, header->types[m]);
        binary->slabs[0].row_bytes += field.element.bytes;
        if (is_padding(header, m))
            continue;
        const char *name = header->names[m];
        // The format has Latin-1 before its version 3.
        if (!utf8_is_valid(span_of(name)))
            TRY(table_transcode_name(table, "ISO-8859-1", &name));
        table_name_column(table, c, span_of(name));
        binary->fields[c++] = field;
    }
    return STATUS_OK;
}

static Status describe_array(const NpyHeader *header, int64_t data_offset) {
    Table *table = header->table;
    Field field = {0};
    if (!parse_type(header->types[0], &field) || header->types[0][1] == 'V')
        return refuse_type(table, header->types[0]);
    if (header->is_fortran &&
        (header->rank > 2 || (header->rank == 2 && table->stream->is_gzipped)))
        return REFUSE("%s is in Fortran order, which is read only for a plain 2-D file; save "
                      "numpy.ascontiguousarray(array)",
                      table->path);
    TRY(table_shape_as_array(table, header->rank, header->sizes));
    TRY(raw_array_begin(table, data_offset, "npy"));
    binary_lay_out_matrix(table, field, header->is_fortran);
    return STATUS_OK;
}

static Status read_header(Table *table, Stream *stream) {
    SCOPED_ARENA(scratch);
    unsigned char start[12] = {0};
    TRY(stream_read(stream, 0, min_i64(sizeof start, stream->size), start));
    const int version = start[6], offset = version == 1 ? 10 : 12;
    int64_t length = 0;
    for (int i = offset - 1; i >= 8; i--)
        length = length << 8 | start[i];
    if (memcmp(start, "\x93NUMPY", 6) != 0 || version < 1 || version > 3 ||
        length > min_i64(LONGEST_HEADER, stream->size - offset))
        return REFUSE("%s is a .npy file that is damaged or cut short; copy or save it again",
                      table->path);
    // A member takes more than four bytes of the header.
    NpyHeader header = {table, ARENA_ARRAY(&scratch, char, length + 1),
                        .names = ARENA_ARRAY(&scratch, char *, length / 4 + 1),
                        .types = ARENA_ARRAY(&scratch, char *, length / 4 + 1)};
    TRY(arena_status(&scratch));
    TRY(stream_read(stream, offset, length, header.at));
    if (!parse_header(&header))
        return REFUSE("%s: its .npy header is damaged or describes nested records; save a plain "
                      "array, or records of single values",
                      table->path);
    TRY(header.member_count > 0 ? describe_records(&header, offset + length)
                                : describe_array(&header, offset + length));
    return raw_array_check_size(table);
}

static bool probe(const TableSource *source) {
    return memcmp(source->start.text, "\x93NU", 3) == 0;
}

static Status open_npy(Table *table, const TableSource *source) {
    TRY(comm_agree(table->comm, read_header(table, source->stream)));
    return binary_finish(table);
}

const TableFormat npy_format = {.probe = probe, .open = open_npy};
