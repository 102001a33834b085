#include "base/text.h"

#include "base/numbers.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

ShortText text_count(int64_t count) {
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    ShortText result = {""};
    for (int i = 0, at = 0; i < length; i++) {
        result.text[at++] = digits[i];
        const int left = length - 1 - i;
        if (left > 0 && left % 3 == 0 && digits[i] != '-')
            result.text[at++] = ',';
    }
    return result;
}

ShortText text_figure(double value) {
    ShortText out = {"–"};
    if (fabs(value) >= 999.5 && fabs(value) < 1e12)
        return text_count(llrint(value));
    if (isfinite(value))
        snprintf(out.text, sizeof out.text, "%.3g", value + 0.0);
    return out;
}

ShortText text_percent(double share) {
    ShortText out = {"–"};
    const double percent = 100 * share;
    if (percent >= 9.95)
        snprintf(out.text, sizeof out.text, "%.*f%%", percent > 99.5 && percent < 99.95,
                 fmin(percent, 1e9));
    else if (isfinite(percent))
        snprintf(out.text, sizeof out.text, "%.2g%%", round(1e3 * percent) / 1e3 + 0.0);
    return out;
}

ShortText text_bytes(double bytes) {
    static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB", "PB", "EB"};
    int unit = 0;
    for (; bytes >= 999.5 && unit + 1 < LENGTH_OF(units); unit++)
        bytes /= 1000;
    ShortText result;
    snprintf(result.text, sizeof result.text, "%.3g %s", bytes, units[unit]);
    return result;
}

ShortText text_duration(double seconds) {
    ShortText result;
    const int whole = (int)clip(seconds + 0.5, 0, 2e9);
    if (whole < 60)
        snprintf(result.text, sizeof result.text, "%.*f s", seconds < 10 ? 2 : 0, seconds);
    else if (whole < 3600)
        snprintf(result.text, sizeof result.text, "%d min %02d s", whole / 60, whole % 60);
    else
        snprintf(result.text, sizeof result.text, "%d h %02d min", whole / 3600, whole / 60 % 60);
    return result;
}

ShortText text_choice(const char *words, int index) {
    for (; index > 0; index--)
        words = strchr(words, '|') + 1;
    ShortText result;
    snprintf(result.text, sizeof result.text, "%.*s", (int)strcspn(words, "|"), words);
    return result;
}

bool text_ends_with(const char *text, const char *ending) {
    const size_t length = strlen(text), ending_length = strlen(ending);
    return length >= ending_length && strcasecmp(text + length - ending_length, ending) == 0;
}

enum { LONGEST_COMPARED = 63 };

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

// Insertions, deletions, substitutions and swaps of neighbours each cost 1.
static int edit_distance(const char *a, const char *b) {
    const int m = (int)strnlen(a, LONGEST_COMPARED), n = (int)strnlen(b, LONGEST_COMPARED);
    unsigned char cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1] = {{0}};
    for (int i = 0; i <= m; i++) {
        for (int j = 0; j <= n; j++) {
            int64_t best = i + j;
            if (i > 0 && j > 0)
                best = min_i64(cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]),
                               min_i64(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = min_i64(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (unsigned char)best;
        }
    }
    return cost[m][n];
}

void suggestion_offer(Suggestion *suggestion, const char *candidate) {
    const int length = (int)strlen(suggestion->typed);
    const int distance = edit_distance(suggestion->typed, candidate);
    const size_t shorter = strnlen(candidate, length);
    const bool starts_alike =
        shorter >= 3 && strncasecmp(suggestion->typed, candidate, shorter) == 0;
    const bool close = starts_alike || distance <= (length + 2) / 3;
    if (close && (!suggestion->nearest || distance < suggestion->distance)) {
        suggestion->nearest = candidate;
        suggestion->distance = distance;
    }
}
