#include "encode/row_ids.h"

#include "base/text.h"

#include <math.h>

enum { FEWEST_ROWS_OF_AN_ID = 20 };

static bool is_named_like_id(const char *name) {
    const size_t length = strlen(name);
    return text_ends_with(name, "id") && (length == 2 || !is_letter(name[length - 3]) ||
                                          (name[length - 2] == 'I' && name[length - 3] >= 'a'));
}

// Whole numbers that can all differ, and that rise, fill their range evenly or are called an id.
bool numbers_look_like_ids(Moments moments, const char *name) {
    const double count = (double)moments.count, span = moments.high - moments.low + 1;
    if (moments.has_fraction || !moments.has_third_value || span < count)
        return false;
    const bool is_shuffled_range =
        span == count && fabs(12 * moments.squares / (count * (count * count - 1)) - 1) < 1e-9;
    return is_named_like_id(name) || (moments.count >= FEWEST_ROWS_OF_AN_ID &&
                                      (moments.rise_rate > 0.98 || is_shuffled_range));
}

bool levels_look_like_ids(int levels, int64_t cells) {
    return cells >= FEWEST_ROWS_OF_AN_ID && levels >= 0.95 * (double)cells;
}
