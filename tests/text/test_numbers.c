#include "support/parallel.h"

#include "base/numbers.h"
#include "base/random.h"
#include "text/number_text.h"
#include "text/plain_number.h"
#include "text/time_text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { CASES = 20000 };

// Any bit pattern, everyday sizes, short decimals and powers of two, in turn.
static double random_double(Random *random, int i) {
    const uint64_t bits = (uint64_t)random_word(random) << 32 | random_word(random);
    double value;
    memcpy(&value, &bits, sizeof value);
    if (i % 4 == 0 && isfinite(value))
        return value;
    const double power = (double)random_below(random, 30) - 13;
    return i % 4 == 1   ? random_normal(random) * pow(10, power)
           : i % 4 == 2 ? (double)random_below(random, 1000000) / pow(10, fabs(power))
                        : exp2(3 * power);
}

static int count_digits(const char *text) {
    int count = 0, zeros = 0;
    for (; *text && *text != 'e'; text++) {
        zeros += *text == '0' && count > 0;
        if (*text >= '1' && *text <= '9')
            count += zeros + 1, zeros = 0;
    }
    return count;
}

START_TEST(numbers_are_written_shortest_and_read_back) {
    Random random = random_stream(random_key(1, "format"), world().rank);
    for (int i = 0; i < CASES; i++) {
        const double value = random_double(&random, i);
        char text[NUMBER_TEXT_SIZE], shorter[320];
        const int length = number_format(value, text), digits = count_digits(text);
        snprintf(shorter, sizeof shorter, "%.*g", digits - 1, value);
        if (length != (int)strlen(text) || strtod(text, NULL) != value ||
            (digits > 1 && fabs(value) > 1e-300 && strtod(shorter, NULL) == value))
            ck_abort_msg("%.17g was written as %s", value, text);
        const float single = (float)clip(value, -1e38, 1e38);
        number_format_float(single, text);
        if (strtof(text, NULL) != single)
            ck_abort_msg("%.9g was written as %s", single, text);
    }
}

START_TEST(numbers_are_read_as_strtod_reads_them) {
    Random random = random_stream(random_key(1, "parse"), world().rank);
    for (int i = 0; i < CASES; i++) {
        char text[400];
        const double drawn = random_double(&random, i);
        const int precision = (int)random_below(&random, 24);
        snprintf(text, sizeof text, i % 3 ? "%.*e" : "%.*f", precision, drawn);
        double value = NAN;
        if (!number_parse(span_of(text), &value) || value != strtod(text, NULL))
            ck_abort_msg("%s was read as %.17g", text, value);
    }
}

START_TEST(the_quick_path_agrees_with_the_general_one) {
    Random random = random_stream(random_key(1, "short"), world().rank);
    int accepted = 0;
    for (int i = 0; i < 5 * CASES; i++) {
        static const char others[] = "..--,e/:\xb5\xff";
        char text[2 * PLAIN_NUMBER_PADDING];
        for (size_t k = 0; k < sizeof text; k++)
            text[k] = (char)('0' + random_word(&random) % (i % 3 ? 10 : 2));
        text[random_below(&random, 9)] = '.';
        text[random_below(&random, 20)] = i % 2 ? '0' : others[i / 2 % (sizeof others - 1)];
        const Span span = {text, i % 29};
        double quick = NAN, general = NAN;
        if (!plain_number_read(span, &quick))
            continue;
        accepted++;
        if (!number_parse(span, &general) || quick != general)
            ck_abort_msg("%.*s was read as %.17g", span.length, text, quick);
    }
    ck_assert_int_gt(accepted, CASES);
}

START_TEST(times_agree_with_the_c_library) {
    Random random = random_stream(random_key(1, "times"), world().rank);
    for (int i = 0; i < CASES; i++) {
        const double seconds = (double)(random_below(&random, 1LL << 39) - (1LL << 37)) / 4;
        char text[TIME_TEXT_SIZE];
        double again = NAN;
        if (!time_parse((Span){text, time_format(seconds, text)}, false, &again) ||
            again != seconds)
            ck_abort_msg("%.2f was written as %s and read as %.2f", seconds, text, again);
    }
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, numbers_are_written_shortest_and_read_back);
    tcase_add_test(tests, numbers_are_read_as_strtod_reads_them);
    tcase_add_test(tests, the_quick_path_agrees_with_the_general_one);
    tcase_add_test(tests, times_agree_with_the_c_library);
}
