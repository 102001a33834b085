#include "encode/long_integers.h"

// Fewer than about a million doubles lie between them.
static bool are_close(double a, double b) {
    return fabs(a - b) <= 0x1p-32 * fabs(a);
}

// The value that over half of the sample is close to, by Boyer and Moore's vote, or 0.
static double commonest(const double *sample, int rows) {
    double leader = 0;
    int lead = 0, present = 0, close = 0;
    for (int i = 0; i < rows; i++) {
        leader = lead == 0 ? sample[i] : leader;
        lead += isnan(sample[i]) ? 0 : are_close(leader, sample[i]) ? 1 : -1;
    }
    for (int i = 0; i < rows; i++)
        present += !isnan(sample[i]), close += are_close(leader, sample[i]);
    return 2 * close > present ? leader : 0;
}

double choose_origin(const Column *column, const Profile *profile, int slot) {
    const Moments m = profile->numbers[slot];
    const bool has_all_digits = column->needs_text || column->pending == PENDING_DIGITS;
    if (column->type != COLUMN_NUMBER || !has_all_digits || m.count == 0 ||
        fmax(-m.low, m.high) < 0x1p53)
        return 0;
    double origin = are_close(m.low, m.high) ? m.low : 0;
    // A code such as 0 or -1 must not hide the others.
    if (origin == 0 && profile->sketch.width > 0)
        origin =
            commonest(sketch_column(&profile->sketch, slot).sample, profile->sketch.sample_rows);
    return is_origin(origin) ? origin : 0;
}
