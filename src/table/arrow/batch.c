// From Arrow's columns to the rows of a scan's chunk.
#include "table/arrow/cells.h"

#include "base/isa.h"
#include "table/cells/levels.h"

// Numbers become doubles along each column of a tile, which is then turned to give rows. A stretch
// of the chunk's rows stays in the first-level cache until all of its columns are done.
enum { TILE_COLUMNS = 4, TILE_ROWS = 64 };

// Most columns of text repeat a few values, so a chunk remembers what it made of recent ones.
enum { MEMO_SIZE = 256 };

// Some rows of one column.
typedef struct {
    const ArrowType *type;
    const struct ArrowArray *array;
    int64_t start;    // in the array
    int first, count; // in the chunk
} Stretch;

static Stretch stretch_of(const ArrowBatch *batch, const Scan *scan, int column, int first,
                          int count) {
    static const ArrowType absent = {.kind = ARROW_NULL};
    const int field = batch->fields[column];
    return (Stretch){.type = field < 0 ? &absent : &batch->types[column],
                     .array = field < 0 ? NULL : batch->arrays[field],
                     .start = batch->offset + scan->first + first - batch->first,
                     .first = first,
                     .count = count};
}

// Gives each row the first recent one with the same code, or itself. False for other arrays.
static bool find_repeated_codes(Stretch s, int *firsts) {
    if (s.type->code_bytes != sizeof(int32_t) || s.type->run_end_bytes > 0)
        return false;
    const int64_t start = s.array->offset + s.start;
    const char *codes = (const char *)s.array->buffers[1] + start * sizeof(int32_t);
    const void *validity = s.array->null_count != 0 ? s.array->buffers[0] : NULL;
    struct {
        uint32_t code;
        int row; // plus one
    } memo[MEMO_SIZE] = {0};
    for (int i = 0; i < s.count; i++) {
        uint32_t code;
        memcpy(&code, codes + i * sizeof code, sizeof code);
        code = validity && !arrow_bit(validity, start + i) ? UINT32_MAX : code;
        if (memo[code % MEMO_SIZE].code != code || memo[code % MEMO_SIZE].row == 0)
            memo[code % MEMO_SIZE].code = code, memo[code % MEMO_SIZE].row = i + 1;
        firsts[i] = memo[code % MEMO_SIZE].row - 1;
    }
    return true;
}

// The same for cells with equal bytes.
static void find_repeated_cells(Stretch s, int *firsts) {
    struct {
        Span cell;
        int row;
    } memo[MEMO_SIZE] = {0};
    for (int i = 0; i < s.count; i++) {
        const Span cell = arrow_cell(s.type, s.array, s.start + i);
        firsts[i] = i;
        if (!cell.text || cell.length > ARROW_TEXT_SIZE)
            continue;
        const uint64_t at = span_hash(cell) % MEMO_SIZE;
        if (!memo[at].cell.text || !span_equals(memo[at].cell, cell))
            memo[at].cell = cell, memo[at].row = i;
        firsts[i] = memo[at].row;
    }
}

static Status read_as_text(Stretch s, Scan *scan, int column) {
    int firsts[SCAN_BLOCK_ROWS];
    if (!find_repeated_codes(s, firsts))
        find_repeated_cells(s, firsts);
    for (int i = 0; i < s.count; i++)
        if (firsts[i] == i)
            TRY(arrow_put_cell(scan, s.first + i, column, s.type,
                               arrow_cell(s.type, s.array, s.start + i)));
    const int64_t numbers = scan->as_numbers.count, texts = scan->as_texts.count;
    if (scan->number_slots[column] >= 0) {
        double *out = scan->numbers + s.first * numbers + scan->number_slots[column];
        for (int i = 0; i < s.count; i++)
            out[i * numbers] = out[firsts[i] * numbers];
    }
    if (scan->text_slots[column] >= 0) {
        const char **out = scan->texts + s.first * texts + scan->text_slots[column];
        for (int i = 0; i < s.count; i++)
            out[i * texts] = out[firsts[i] * texts];
    }
    return STATUS_OK;
}

// Buffers need not be aligned. A type cannot be put in parentheses.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WIDEN(type)                                                                                \
    _Pragma("omp simd") for (int i = 0; i < s.count; i++) {                                        \
        typedef type __attribute__((aligned(1), may_alias)) Unaligned;                             \
        out[i] = (double)((const Unaligned *)values)[i];                                           \
    }                                                                                              \
    break
// NOLINTEND(bugprone-macro-parentheses)

#define TYPE(kind, bytes) ((kind)*16 + (bytes))

ISA_BODY double from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// Only AVX-512 has vectors for this cast. Each half becomes the fraction of a double, which is
// exact, and so the sum is rounded once.
ISA_BODY void widen_int64(const char *values, int count, double *restrict out) {
    typedef uint64_t __attribute__((aligned(1), may_alias)) Unaligned;
#pragma omp simd
    for (int i = 0; i < count; i++) {
        const uint64_t bits = ((const Unaligned *)values)[i];
        out[i] = (from_bits(bits >> 32 ^ 0x4530000080000000) - (0x1p84 + 0x1p63 + 0x1p52)) +
                 from_bits((bits & UINT32_MAX) | 0x4330000000000000);
    }
}

// False for a type that needs more than a cast.
ISA_BODY bool widen(Stretch s, double *restrict out) {
    const ArrowType *type = s.type;
    if (type->storage != STORED_FIXED || type->code_bytes || type->run_end_bytes || type->bytes > 8)
        return false;
    const char *values =
        (const char *)s.array->buffers[1] + (s.array->offset + s.start) * type->bytes;
    // A wide table has more columns than the CPU can follow by itself.
    for (int line = 0; line < s.count * type->bytes; line += 64)
        __builtin_prefetch(values + s.count * type->bytes + line, 0, 2);
    // NOLINTBEGIN(bugprone-branch-clone): the check takes all simd loops for equal.
    switch (TYPE(type->kind, type->bytes)) {
    case TYPE(ARROW_FLOAT, 8):
        WIDEN(double);
    case TYPE(ARROW_FLOAT, 4):
        WIDEN(float);
    case TYPE(ARROW_SIGNED, 8):
        widen_int64(values, s.count, out);
        break;
    case TYPE(ARROW_SIGNED, 4):
        WIDEN(int32_t);
    case TYPE(ARROW_SIGNED, 2):
        WIDEN(int16_t);
    case TYPE(ARROW_SIGNED, 1):
        WIDEN(int8_t);
    case TYPE(ARROW_UNSIGNED, 4):
        WIDEN(uint32_t);
    case TYPE(ARROW_UNSIGNED, 2):
        WIDEN(uint16_t);
    case TYPE(ARROW_UNSIGNED, 1):
        WIDEN(uint8_t);
    default:
        if (type->kind < ARROW_DATE || type->kind > ARROW_CLOCK)
            return false;
        arrow_times(type, values, s.count, out);
    }
    // NOLINTEND(bugprone-branch-clone)
    return true;
}

ISA_BODY void blank_nulls(Stretch s, double *out) {
    const int64_t start = s.array->offset + s.start;
    const uint8_t *validity = s.array->null_count != 0 ? s.array->buffers[0] : NULL;
    if (!validity)
        return;
    __uint128_t bits = 0;
    for (int64_t byte = (start + s.count - 1) / 8; byte >= start / 8; byte--)
        bits = bits << 8 | validity[byte];
    uint64_t nulls = ~(uint64_t)(bits >> start % 8) & UINT64_MAX >> (64 - s.count);
    for (; nulls != 0; nulls &= nulls - 1)
        out[__builtin_ctzll(nulls)] = NAN;
}

// Numbers that are stored as text come later.
static Status convert_cells(Stretch s, const Scan *scan, int column, double *out) {
    for (int i = 0; i < s.count; i++) {
        const Span cell =
            s.type->kind < ARROW_TEXT ? arrow_cell(s.type, s.array, s.start + i) : (Span){0};
        TRY(arrow_check_cell(scan->table, scan->first + s.first + i, column, cell));
        out[i] = cell.text ? arrow_number(s.type, cell) : NAN;
    }
    return STATUS_OK;
}

typedef double Four __attribute__((vector_size(32), aligned(8), may_alias));

ISA_BODY void turn_tile(double tile[][TILE_ROWS], int rows, int columns, int64_t width,
                        double *out) {
    int row = 0;
    for (; columns == TILE_COLUMNS && row + 4 <= rows; row += 4, out += 4 * width) {
        const Four a = *(Four *)&tile[0][row], b = *(Four *)&tile[1][row];
        const Four c = *(Four *)&tile[2][row], d = *(Four *)&tile[3][row];
        const Four even_ab = {a[0], b[0], a[2], b[2]}, odd_ab = {a[1], b[1], a[3], b[3]};
        const Four even_cd = {c[0], d[0], c[2], d[2]}, odd_cd = {c[1], d[1], c[3], d[3]};
        *(Four *)out = (Four){even_ab[0], even_ab[1], even_cd[0], even_cd[1]};
        *(Four *)(out + width) = (Four){odd_ab[0], odd_ab[1], odd_cd[0], odd_cd[1]};
        *(Four *)(out + 2 * width) = (Four){even_ab[2], even_ab[3], even_cd[2], even_cd[3]};
        *(Four *)(out + 3 * width) = (Four){odd_ab[2], odd_ab[3], odd_cd[2], odd_cd[3]};
    }
    for (; row < rows; row++, out += width)
        for (int k = 0; k < columns; k++)
            out[k] = tile[k][row];
}

ISA_BODY Status read_numbers(const ArrowBatch *batch, Scan *scan, int first, int end) {
    const int width = scan->as_numbers.count;
    _Alignas(64) double tile[TILE_COLUMNS][TILE_ROWS];
    for (int row = first; row < end; row += TILE_ROWS) {
        const int rows = (int)min_i64(TILE_ROWS, end - row);
        for (int slot = 0; slot < width; slot += TILE_COLUMNS) {
            const int columns = (int)min_i64(TILE_COLUMNS, width - slot);
            for (int k = 0; k < columns; k++) {
                const int column = scan->as_numbers.columns[slot + k];
                const Stretch s = stretch_of(batch, scan, column, row, rows);
                if (widen(s, tile[k]))
                    blank_nulls(s, tile[k]);
                else
                    TRY(convert_cells(s, scan, column, tile[k]));
            }
            turn_tile(tile, rows, columns, width, scan->numbers + row * width + slot);
        }
    }
    return STATUS_OK;
}

ISA_BODY void try_numbers(const ArrowBatch *batch, Scan *scan, int first, int end, Status *status) {
    *status = read_numbers(batch, scan, first, end);
}

ISA_VARIANTS(try_numbers, (const ArrowBatch *batch, Scan *scan, int first, int end, Status *status),
             (batch, scan, first, end, status))

Status arrow_read_batch(const ArrowBatch *batch, Scan *scan) {
    const int first = (int)max_i64(batch->first - scan->first, 0);
    const int end = (int)min_i64(batch->first + batch->count - scan->first, scan->count);
    const Isa isa = isa_chosen();
    Status status;
    ISA_VARIANT(isa, try_numbers)(batch, scan, first, end, &status);
    TRY(status);
    for (int slot = 0; slot < scan->as_numbers.count; slot++) {
        const int column = scan->as_numbers.columns[slot];
        if (batch->types[column].kind >= ARROW_TEXT)
            TRY(read_as_text(stretch_of(batch, scan, column, first, end - first), scan, column));
    }
    for (int slot = 0; slot < scan->as_texts.count; slot++) {
        const int column = scan->as_texts.columns[slot];
        TRY(read_as_text(stretch_of(batch, scan, column, first, end - first), scan, column));
    }
    return STATUS_OK;
}
