// One cell: finding it, and its value.
#include "table/arrow/cells.h"

#include "text/number_text.h"
#include "text/time_text.h"

#include <inttypes.h>
#include <stdio.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "integers are widened from their start");

enum { SECONDS_A_DAY = 86400, INLINE_VIEW_BYTES = 12 };

static inline uint64_t read_unsigned(const void *at, int bytes) {
    uint64_t bits = 0;
    if (bytes == 4)
        memcpy(&bits, at, 4);
    else if (bytes >= 8)
        memcpy(&bits, at, 8);
    else
        memcpy(&bits, at, bytes);
    return bits;
}

static inline int64_t read_signed(const void *at, int bytes) {
    const uint64_t sign = 1ULL << (8 * min_i64(bytes, 8) - 1);
    return (int64_t)((read_unsigned(at, bytes) ^ sign) - sign);
}

static inline const char *element(const struct ArrowArray *array, int bytes, int64_t row) {
    return (const char *)array->buffers[1] + (array->offset + row) * bytes;
}

static inline bool is_null(const struct ArrowArray *array, int64_t row) {
    return array->null_count != 0 && array->buffers[0] &&
           !arrow_bit(array->buffers[0], array->offset + row);
}

// The first run that ends after the row.
static int64_t find_run(const struct ArrowArray *ends, int bytes, int64_t row) {
    int64_t low = 0;
    for (int64_t high = ends->length; low < high;) {
        const int64_t middle = (low + high) / 2;
        if (read_signed(element(ends, bytes, middle), bytes) <= row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const Span missing = {NULL, 0}, damaged = {NULL, -1};

static Span between_offsets(const struct ArrowArray *array, const char *at, int bytes) {
    const int64_t start = read_signed(at, bytes), length = read_signed(at + bytes, bytes) - start;
    if (length == 0)
        return span_of("");
    if (start < 0 || length < 0)
        return damaged;
    return (Span){(const char *)array->buffers[2] + start, (int)min_i64(length, INT32_MAX)};
}

// A view is a length and then either the text, or four bytes of it, a buffer and an offset.
static Span in_view(const struct ArrowArray *array, const char *at) {
    int32_t view[4];
    memcpy(view, at, sizeof view);
    if (view[0] >= 0 && view[0] <= INLINE_VIEW_BYTES)
        return (Span){at + sizeof view[0], view[0]};
    if (view[0] < 0 || view[2] < 0 || view[2] >= array->n_buffers - 3 || view[3] < 0)
        return damaged;
    return (Span){(const char *)array->buffers[2 + view[2]] + view[3], view[0]};
}

Span arrow_cell(const ArrowType *type, const struct ArrowArray *array, int64_t row) {
    if (type->storage == STORED_NOWHERE)
        return missing;
    if (type->run_end_bytes > 0) {
        row = find_run(array->children[0], type->run_end_bytes, array->offset + row);
        array = array->children[1];
    }
    if (type->code_bytes > 0 && row < array->length) {
        if (is_null(array, row))
            return missing;
        const char *code = element(array, type->code_bytes, row);
        row = type->has_signed_codes ? read_signed(code, type->code_bytes)
                                     : (int64_t)read_unsigned(code, type->code_bytes);
        array = array->dictionary;
    }
    if (row < 0 || row >= array->length)
        return damaged;
    if (is_null(array, row))
        return missing;
    if (type->storage == STORED_BITS)
        return (Span){arrow_bit(array->buffers[1], array->offset + row) ? "\1" : "", 1};
    if (type->bytes == 0)
        return span_of("");
    const char *at = element(array, type->bytes, row);
    return type->storage == STORED_FIXED     ? (Span){at, type->bytes}
           : type->storage == STORED_OFFSETS ? between_offsets(array, at, type->bytes)
                                             : in_view(array, at);
}

static int64_t power_of_ten(int exponent) {
    return (int64_t)(power_of_five(exponent) << exponent);
}

// The digits of a two's complement integer of up to 256 bits, last first. Returns their number.
static int reversed_digits(Span integer, bool is_negative, char *digits) {
    uint32_t limbs[8];
    const int count = integer.length / 4;
    memcpy(limbs, integer.text, integer.length);
    for (int i = 0, carry = 1; i < count && is_negative; i++) {
        limbs[i] = ~limbs[i] + carry;
        carry &= limbs[i] == 0;
    }
    int length = 0;
    for (bool has_more = true; has_more;) {
        uint64_t rest = 0;
        has_more = false;
        for (int i = count - 1; i >= 0; i--) {
            rest = rest << 32 | limbs[i];
            limbs[i] = (uint32_t)(rest / 10);
            rest %= 10;
            has_more |= limbs[i] != 0;
        }
        digits[length++] = (char)('0' + rest);
    }
    return length;
}

static Span format_decimal(Span integer, int places, char *out) {
    enum { MAX_DIGITS = 77 };
    char digits[MAX_DIGITS + 1];
    memset(digits, '0', sizeof digits);
    const bool is_negative = integer.text[integer.length - 1] & 0x80;
    const int count = reversed_digits(integer, is_negative, digits);
    const int point = places >= 0 && places <= MAX_DIGITS ? places : 0;
    int length = is_negative;
    out[0] = '-';
    for (int i = (int)max_i64(count - 1, point); i >= 0; i--) {
        out[length++] = digits[i];
        if (i == point && i > 0)
            out[length++] = '.';
    }
    return (Span){out, length + (point != places ? sprintf(out + length, "e%d", -places) : 0)};
}

// Rounded once, as the same digits in a text file are.
static double read_decimal(Span integer, int places) {
    const int64_t low = read_signed(integer.text, integer.length), exact = 1LL << 53;
    bool is_small = low > -exact && low < exact && places >= 0 && places <= 18;
    for (int at = 8; at < integer.length; at += 8)
        is_small &= read_signed(integer.text + at, 8) == (low < 0 ? -1 : 0);
    if (is_small)
        return (double)low / (double)power_of_ten(places);
    char text[ARROW_TEXT_SIZE];
    double value = NAN;
    number_parse(format_decimal(integer, places, text), &value);
    return value;
}

typedef struct {
    int64_t days, seconds, ticks; // the last two are not negative
} Moment;

static int64_t divide_down(int64_t value, int64_t divisor, int64_t *rest) {
    const bool is_below = value % divisor < 0;
    *rest = value % divisor + (is_below ? divisor : 0);
    return value / divisor - is_below;
}

static inline Moment moment_of(int64_t stored, bool is_date, int64_t ticks_a_second) {
    Moment moment = {.days = stored};
    if (!is_date)
        moment.days = divide_down(divide_down(stored, ticks_a_second, &moment.ticks), SECONDS_A_DAY,
                                  &moment.seconds);
    return moment;
}

// The sum has the order of time_parse, so that it is rounded alike.
static inline void read_times(const ArrowType *type, int64_t ticks_a_second, const char *cells,
                              int count, double *seconds) {
    for (int i = 0; i < count; i++) {
        const Moment m = moment_of(read_signed(cells + i * type->bytes, type->bytes),
                                   type->kind == ARROW_DATE, ticks_a_second);
        seconds[i] = (double)m.days * SECONDS_A_DAY +
                     ((double)m.seconds + (double)m.ticks / (double)ticks_a_second);
    }
}

// Dividing by a constant is several times as fast.
void arrow_times(const ArrowType *type, const char *cells, int count, double *seconds) {
    if (type->kind == ARROW_PERIOD)
        for (int i = 0; i < count; i++)
            seconds[i] = (double)arrow_period_start(type, read_signed(cells + i * 8, 8));
    else if (type->places == 9)
        read_times(type, 1000000000, cells, count, seconds);
    else if (type->places == 6)
        read_times(type, 1000000, cells, count, seconds);
    else if (type->places == 3)
        read_times(type, 1000, cells, count, seconds);
    else
        read_times(type, 1, cells, count, seconds);
}

// Arrow has months; days and milliseconds; or months, days and nanoseconds. Parquet has months,
// days and milliseconds. A month counts as 30 days, as it does in SQL.
static double read_interval(Span cell) {
    const bool has_months = cell.length != 8;
    const char *days = cell.text + (has_months ? 4 : 0);
    double seconds = has_months ? (double)read_signed(cell.text, 4) * 30 * SECONDS_A_DAY : 0;
    if (cell.length > 4)
        seconds += (double)read_signed(days, 4) * SECONDS_A_DAY +
                   (cell.length == 16 ? (double)read_signed(days + 4, 8) / 1e9
                                      : (double)read_signed(days + 4, 4) / 1e3);
    return seconds;
}

static double read_float(Span cell) {
    union {
        double wide;
        float narrow;
        uint16_t half;
    } value = {0};
    memcpy(&value, cell.text, cell.length);
    return cell.length == 8   ? value.wide
           : cell.length == 4 ? value.narrow
                              : half_to_double(value.half);
}

double arrow_number(const ArrowType *type, Span cell) {
    switch (type->kind) {
    case ARROW_BOOLEAN:
        return cell.text[0] != 0;
    case ARROW_SIGNED:
        return (double)read_signed(cell.text, cell.length);
    case ARROW_UNSIGNED:
        return (double)read_unsigned(cell.text, cell.length);
    case ARROW_FLOAT:
        return read_float(cell);
    case ARROW_DECIMAL:
    case ARROW_DURATION:
        return read_decimal(cell, type->places);
    case ARROW_INTERVAL:
        return read_interval(cell);
    default: {
        double seconds;
        arrow_times(type, cell.text, 1, &seconds);
        return seconds;
    }
    }
}

// time_format alone would lose nanoseconds.
static Span format_moment(const ArrowType *type, Span cell, bool shows_zone, char *out) {
    const int64_t stored = read_signed(cell.text, cell.length);
    const Moment m =
        moment_of(type->kind == ARROW_PERIOD ? arrow_period_start(type, stored) : stored,
                  type->kind == ARROW_DATE, power_of_ten(type->places));
    int length = type->kind == ARROW_CLOCK ? 0 : time_format((double)m.days * SECONDS_A_DAY, out);
    const int hours = (int)m.seconds / 3600 + (type->kind == ARROW_CLOCK && m.days == 1 ? 24 : 0);
    if (length == 0 || m.seconds > 0 || m.ticks > 0 || shows_zone)
        length += sprintf(out + length, "%s%02d:%02d:%02d", length ? " " : "", hours,
                          (int)m.seconds / 60 % 60, (int)m.seconds % 60);
    const int nanoseconds = (int)(m.ticks * power_of_ten(9 - type->places));
    if (nanoseconds > 0)
        length += sprintf(out + length, ".%09d", nanoseconds) - (nanoseconds % 1000 == 0 ? 3 : 0);
    return (Span){out, length + (shows_zone ? sprintf(out + length, "+00:00") : 0)};
}

Span arrow_format(const ArrowType *type, Span cell, char out[ARROW_TEXT_SIZE]) {
    switch (type->kind) {
    case ARROW_BOOLEAN:
        return span_of(cell.text[0] ? "true" : "false");
    case ARROW_SIGNED:
        return (Span){out, number_format_integer(read_signed(cell.text, cell.length), out)};
    case ARROW_UNSIGNED:
        return (Span){out, sprintf(out, "%" PRIu64, read_unsigned(cell.text, cell.length))};
    case ARROW_DECIMAL:
        return format_decimal(cell, type->places, out);
    case ARROW_DATE:
    case ARROW_TIMESTAMP:
    case ARROW_PERIOD:
    case ARROW_CLOCK:
        return format_moment(type, cell, false, out);
    default: {
        const double value = arrow_number(type, cell);
        const bool is_narrow = type->kind == ARROW_FLOAT && cell.length <= 4;
        return (Span){out, isnan(value) ? 0
                           : is_narrow  ? number_format_float((float)value, out)
                                        : number_format(value, out)};
    }
    }
}

Span arrow_format_copy(const ArrowType *type, Span cell, char out[ARROW_TEXT_SIZE]) {
    if (type->has_zone)
        return format_moment(type, cell, true, out);
    if (type->kind != ARROW_DURATION)
        return arrow_format(type, cell, out);
    Span text = format_decimal(cell, type->places, out);
    while (type->places > 0 && span_take_last(&text, "0")) {
    }
    span_take_last(&text, ".");
    return text;
}
