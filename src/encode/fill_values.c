#include "encode/fill_values.h"

enum { VARIED = 10, MAX_AT_AN_END = 4, MAX_FAR_VALUES = 8, TAIL_CELLS = 16 };

// As multiples of the range of the other values.
static const double FAR = 4, FAR_IF_OFTEN = 3, APART = 0.25;

// A slip is this many times as far from the median as any other value. A tail with the index γ
// leaves a gap of e^(kγ) once in e^k columns, and k must be as large as the second figure.
static const double SLIP_GAP = 20, SLIP_SURPRISE = 10, MAX_FAR_SHARE = 0.2;

static bool is_near(double value, double code) {
    return fabs(value - code) <= 0x1p-23 * fabs(code);
}

// The limits of types, and the dates that databases and spreadsheets start or end with.
static bool is_stand_in_date(double seconds) {
    static const double days[] = {-719162, -79257, -25569, -25568,  -25567, 0,
                                  47481,   106751, 376199, 2932532, 2932896};
    for (int i = 0; i < LENGTH_OF(days); i++)
        if (fabs(seconds / 86400 - days[i] - 0.5) <= 1)
            return days[i] != 0 || seconds == 0;
    return false;
}

bool looks_like_code(double value, bool is_time) {
    if (is_time)
        return is_stand_in_date(value);
    const double size = fabs(value);
    if (size >= 1e19 || size < 77)
        return size >= 1e19;
    static const int bits[] = {15, 16, 31, 32, 63, 64};
    for (int i = 0; i < LENGTH_OF(bits); i++)
        if (fabs(ldexp(1, bits[i]) - 1 - size) <= 1)
            return true;
    const double power = pow(10, ceil(log10(size))), below = power - size, ones = (power - 1) / 9;
    if (below == floor(below) && below >= 1 && below <= (power > 100 ? 6 : 3))
        return true;
    if (is_near(size, power))
        return size > 1e6 || value <= -100;
    if (is_near(size, 7 * ones) || is_near(size, 8 * ones))
        return true;
    for (int places = 1; places <= 3; places++)
        if (is_near(size, power - pow(10, -places)))
            return true;
    return false;
}

static bool is_small_negative(double value) {
    return value >= -9 && value <= -1 && value == floor(value);
}

static bool is_last_digit(double value) {
    return value == 7 || value == 8 || value == 9;
}

bool may_end_in_code(double end, bool is_time) {
    return looks_like_code(end, is_time) || (!is_time && (is_small_negative(end) || end == 9));
}

bool may_end_in_stray(Sketch column) {
    if (column.rows == 0)
        return false;
    const double high = column.extremes->highest[0], low = -column.extremes->minus_lowest[0];
    if (high != column.extremes->highest[1] && -low != column.extremes->minus_lowest[1])
        return false;
    double inner_low = INFINITY, inner_high = -INFINITY;
    for (int i = 0; i < column.sample_rows; i++) {
        const double value = column.sample[i];
        inner_low = value > low && value < inner_low ? value : inner_low;
        inner_high = value < high && value > inner_high ? value : inner_high;
    }
    return inner_low < inner_high &&
           fmax(inner_low - low, high - inner_high) > FAR_IF_OFTEN * (inner_high - inner_low);
}

// The values of a tally from `first` to `last`.
typedef struct {
    const Tallied *first, *last;
} Stretch;

static int count_of(Stretch values) {
    return (int)(values.last - values.first) + 1;
}

static double cells_of(Stretch values) {
    double cells = 0;
    for (const Tallied *t = values.first; t <= values.last; t++)
        cells += tallied_cells(*t);
    return cells;
}

static double widest_step(Stretch values) {
    double step = 0;
    for (const Tallied *t = values.first; t < values.last; t++)
        step = fmax(step, t[1].value - t->value);
    return step;
}

static double reach_of(double value, Stretch rest) {
    const double low = rest.first->value, high = rest.last->value;
    return fmax(low - value, value - high) / (high - low);
}

static void add_fill(FillValues *fills, const Tallied *found, Stretch rest, FillKind kind) {
    if (fills->count < MAX_FILL_VALUES)
        fills->of[fills->count++] = (FillValue){*found, kind, reach_of(found->value, rest)};
}

static double median_of(Stretch values) {
    double below = cells_of(values) / 2;
    const Tallied *t = values.first;
    while (t < values.last && (below -= tallied_cells(*t)) > 0)
        t++;
    return t->value;
}

static const Tallied *farthest(Stretch values, double median) {
    return values.last->value / 2 - median / 2 >= median / 2 - values.first->value / 2
               ? values.last
               : values.first;
}

static Stretch without(Stretch values, const Tallied *end) {
    return end == values.last ? (Stretch){values.first, end - 1} : (Stretch){end + 1, values.last};
}

// Hill's estimate, from the cells that are farthest from the median; 1 if too few differ from it.
static double tail_index(Stretch values, double median) {
    double cells = 0, logs = 0, last = 0;
    while (cells < TAIL_CELLS) {
        if (count_of(values) < 1)
            return 1;
        const Tallied *end = farthest(values, median);
        if (end->value == median)
            return 1;
        const double taken = fmin(tallied_cells(*end), TAIL_CELLS - cells);
        last = log(fabs(end->value - median));
        cells += taken, logs += taken * last;
        values = without(values, end);
    }
    return logs / cells - last;
}

// Takes the values beyond the innermost gap that no tail explains.
static Stretch take_far_values(Stretch all, bool is_time, FillValues *fills) {
    const double median = median_of(all), most_cells = MAX_FAR_SHARE * cells_of(all);
    Stretch inside = all, rest = all;
    double cells = 0;
    for (int taken = 0; taken < MAX_FAR_VALUES && count_of(inside) > 2; taken++) {
        const Tallied *end = farthest(inside, median);
        if ((cells += tallied_cells(*end)) > most_cells)
            break;
        inside = without(inside, end);
        const double next = fabs(farthest(inside, median)->value - median);
        const double gap = fabs(end->value - median) / next;
        // One value, rounded in two ways, gives no scale.
        if (next > 0x1p-22 * fabs(median) && gap > SLIP_GAP &&
            log(gap) > SLIP_SURPRISE * tail_index(inside, median))
            rest = inside;
    }
    for (const Tallied *t = all.first; t <= all.last; t++) {
        if (t >= rest.first && t <= rest.last)
            continue;
        if (looks_like_code(t->value, is_time))
            add_fill(fills, t, rest, FILL_CODE);
        else if (tallied_cells(*t) < FILL_REPEATED)
            add_fill(fills, t, rest, FILL_SLIP);
        else if (count_of(rest) >= VARIED) // and not the top prize of a few
            add_fill(fills, t, rest, FILL_STRAY);
    }
    return rest;
}

// As 9.99, 49 and 199 do.
static bool are_prices(Stretch values) {
    int nines = 0;
    for (const Tallied *t = values.first; t <= values.last; t++) {
        const double cents = fmod(round(100 * t->value), 1000);
        nines += cents == 900 || fmod(cents, 100) == 99;
    }
    return 2 * nines >= count_of(values) - (values.first->value == 0);
}

// Answers that are numbered from 0 or 1.
static bool is_short_scale(Stretch values) {
    for (const Tallied *t = values.first; t <= values.last; t++)
        if (t->value != (double)(t - values.first) + (values.first->value != 0))
            return false;
    return true;
}

static bool zeros_stand_apart(double zeros, Stretch rest) {
    const double cells = cells_of(rest);
    double mean = 0, variance = 0;
    for (const Tallied *t = rest.first; t <= rest.last; t++)
        mean += t->value * tallied_cells(*t) / cells;
    for (const Tallied *t = rest.first; t <= rest.last; t++)
        variance += square(t->value - mean) * tallied_cells(*t) / cells;
    double near = 0;
    for (const Tallied *t = rest.first; t <= rest.last && square(t->value) < variance; t++)
        near += tallied_cells(*t);
    return count_of(rest) >= 2 * VARIED && square(mean) > square(3.5) * variance &&
           10 * near < zeros;
}

// As 255 or −127 among temperatures. Zero is often real.
static bool is_stray(const Tallied *t, Stretch rest) {
    return t->value != 0 && tallied_cells(*t) >= FILL_REPEATED && count_of(rest) >= 2 * VARIED &&
           reach_of(t->value, rest) > FAR_IF_OFTEN;
}

// Whether a value outside `rest` is a fill value. `all` has both.
static bool judge(const Tallied *t, Stretch rest, Stretch all, bool is_time, FillKind *kind) {
    const double value = t->value, low = rest.first->value, high = rest.last->value;
    const double gap = fmax(low - value, value - high), range = high - low;
    const bool is_repeated = tallied_cells(*t) >= FILL_REPEATED;
    *kind = FILL_LIKELY;
    if (looks_like_code(value, is_time)) {
        if (!is_time && value > 0 && low >= 0 && are_prices(rest))
            return false;
        if (gap > FAR * range && (is_repeated || cells_of(rest) >= 2 * VARIED)) {
            *kind = FILL_CODE;
            return true;
        }
        return (is_repeated && gap >= APART * range && gap >= 3 * widest_step(rest)) ||
               (!is_time && value < 0 && low >= 0 && count_of(rest) >= VARIED);
    }
    if (!is_repeated)
        return false;
    if (is_stray(t, rest)) {
        *kind = FILL_STRAY;
        return true;
    }
    if (value == 0) {
        *kind = FILL_ZERO;
        return t < rest.first && zeros_stand_apart(tallied_cells(*t), rest);
    }
    if (t > rest.last)
        return value > 0 && gap >= 2 && all.last->value >= 9 && is_short_scale(rest);
    // It must not continue the steps of the values above it, nor mirror them.
    return value < 0 && low >= (value <= -7 ? -1 : 0) && gap != rest.first[1].value - low &&
           (value <= -7 || high > -2 * value) && tallied_cells(*t) < 0.3 * cells_of(all);
}

static bool is_candidate(double value, bool is_low, bool is_time) {
    return looks_like_code(value, is_time) ||
           (!is_time && (is_low ? is_small_negative(value) || value == 0 : is_last_digit(value)));
}

// Sets aside all that could be codes at both ends, and gives back those that do not stand off from
// the rest, from the inside outwards.
static void take_codes(Stretch all, bool is_time, FillValues *fills) {
    Stretch rest = all;
    while (count_of(rest) > 2 && all.last - rest.last < MAX_AT_AN_END &&
           (is_candidate(rest.last->value, false, is_time) ||
            is_stray(rest.last, without(rest, rest.last))))
        rest.last--;
    while (count_of(rest) > 2 && rest.first - all.first < MAX_AT_AN_END &&
           (is_candidate(rest.first->value, true, is_time) ||
            is_stray(rest.first, without(rest, rest.first))))
        rest.first++;
    FillKind kind;
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (const Tallied *t = all.first; t <= all.last && !has_grown; t++) {
            if ((t >= rest.first && t <= rest.last) || judge(t, rest, all, is_time, &kind))
                continue;
            has_grown = true;
            rest = t < rest.first ? (Stretch){rest.first - 1, rest.last}
                                  : (Stretch){rest.first, rest.last + 1};
        }
    }
    for (const Tallied *t = all.first; t <= all.last; t++)
        if ((t < rest.first || t > rest.last) && judge(t, rest, all, is_time, &kind))
            add_fill(fills, t, rest, kind);
}

FillValues find_fill_values(const Tally *tally, bool is_time) {
    FillValues fills = {0};
    if (tally->count >= 3) {
        const Stretch all = {tally->of, tally->of + tally->count - 1};
        take_codes(take_far_values(all, is_time, &fills), is_time, &fills);
    }
    return fills;
}
