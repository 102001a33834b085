#include "judge/column_checks.h"

#include "judge/thresholds.h"

#include <stdio.h>

double shift_limit(const ColumnShifts *columns) {
    return fmax(BALANCED_SHIFT, columns->chance_shift);
}

double distance_limit(Gap gap) {
    return fmax(BALANCED_DISTANCE, gap.chance);
}

static double distance_excess(Gap gap) {
    return gap.size - distance_limit(gap);
}

// In a small table, a fixed margin would itself be within chance.
static Grade grade_distance(Gap gap) {
    return grade_at_most(distance_excess(gap), 0,
                         fmax(TOLERABLE_DISTANCE - BALANCED_DISTANCE, gap.chance / 2));
}

static double spread_excess(Gap gap) {
    return gap.size - fmax(log(BALANCED_DEVIATION_RATIO), gap.chance);
}

static bool is_distant(Gap distance, Gap spread) {
    return distance_excess(distance) > 0 || spread_excess(spread) > 0;
}

int columns_over_limit(const ColumnShifts *columns, bool after_weighting) {
    int count = 0;
    for (const ColumnShift *column = columns->of; column && column < columns->of + columns->count;
         column++)
        count += (after_weighting ? column->judged_after : column->judged_before).counted >
                 shift_limit(columns);
    return count;
}

static int distant_columns(const ColumnShifts *columns, bool after_weighting) {
    int count = 0;
    for (const ColumnShift *column = columns->of; column && column < columns->of + columns->count;
         column++)
        count += after_weighting ? is_distant(column->distance.after, column->spread.after)
                                 : is_distant(column->distance.before, column->spread.before);
    return count;
}

bool columns_differ(const ColumnShifts *columns) {
    bool differ = columns_over_limit(columns, false) > 0 || distant_columns(columns, false) > 0;
    for (int i = 0; i < columns->interactions.count; i++)
        differ |= distance_excess(columns->interactions.of[i].distance.before) > 0;
    return differ;
}

typedef struct {
    char text[96];
} CountText;

// "2 of 30", or "2 of 30 after weighting, and 9 before".
static CountText count_text(const ColumnShifts *columns, int (*count)(const ColumnShifts *, bool)) {
    CountText counted;
    const int length =
        snprintf(counted.text, sizeof counted.text, "%s of %s",
                 text_count(count(columns, true)).text, text_count(columns->count).text);
    if (columns->is_weighted)
        snprintf(counted.text + length, sizeof counted.text - length,
                 " after weighting, and %s before", text_count(count(columns, false)).text);
    return counted;
}

Grade check_means(const ColumnShifts *columns, Grade worst, Verdict *verdict) {
    const bool is_weighted = columns->is_weighted;
    const ColumnShift *largest = column_least_balanced(columns);
    const JudgedShift found = largest->judged_after;
    const double limit = shift_limit(columns);
    // Small tables excuse a large shift, but cannot vouch for weights that leave one.
    const double good = is_weighted ? fmin(limit, TOLERABLE_SHIFT) : limit;
    const double tolerable =
        fmax(limit, columns->chance_weighted_shift) + TOLERABLE_SHIFT - BALANCED_SHIFT;
    const Grade grade = grade_at_most(found.counted, good, tolerable);
    char discount[64] = "";
    if (found.shift - found.counted >= 0.01)
        snprintf(discount, sizeof discount, ", which counts as %.2f since it rests on few rows",
                 found.counted);
    const char *remark =
        found.counted > good && found.counted <= limit
            ? " Chance could give that in tables of this size, but over 0.25 it can bias an "
              "estimate."
        : limit > BALANCED_SHIFT
            ? " The usual limit of 0.10 is raised to what chance could give in tables of this size."
            : "";
    verdict_add(
        verdict, grade_capped(grade, worst), is_weighted ? "Balance" : "Columns",
        "Columns whose mean is shifted by more than %.2f deviations: %s. The largest shift%s is "
        "%.2f, in %s%s.%s",
        limit, count_text(columns, columns_over_limit).text, is_weighted ? " left" : "",
        found.shift, verdict_name(is_weighted ? found.feature : largest->source->name).text,
        discount, remark);
    return grade;
}

Grade check_distributions(const ColumnShifts *columns, Grade worst, Verdict *verdict) {
    const ColumnShift *furthest = columns->of, *widest = columns->of;
    for (const ColumnShift *column = columns->of; column < columns->of + columns->count; column++) {
        if (distance_excess(column->distance.after) > distance_excess(furthest->distance.after))
            furthest = column;
        if (spread_excess(column->spread.after) > spread_excess(widest->spread.after))
            widest = column;
    }
    const Gap gap = furthest->distance.after;
    const bool spread_differs = spread_excess(widest->spread.after) > 0;
    char spread[sizeof(MarkedName) + 96] = "";
    if (spread_differs)
        snprintf(spread, sizeof spread, " The test rows’ deviation in %s is %s times the %s rows’.",
                 verdict_name(widest->source->name).text,
                 text_figure(column_deviation_ratio(widest, true)).text,
                 columns->is_weighted ? "weighted" : "training");
    const Grade grade =
        grade_worse(grade_distance(gap), spread_differs ? GRADE_CAUTION : GRADE_GOOD);
    verdict_add(
        verdict, grade_capped(grade, worst), "Distributions",
        "Columns that differ as a whole distribution: %s. The worst%s is %s, at a distance of "
        "%.2f, where up to %.2f passes.%s",
        count_text(columns, distant_columns).text, columns->is_weighted ? " left" : "",
        verdict_name(furthest->source->name).text, gap.size, distance_limit(gap), spread);
    return grade;
}

Grade check_interactions(const ColumnShifts *columns, Grade worst, Verdict *verdict) {
    const Interactions *all = &columns->interactions;
    if (all->count == 0)
        return GRADE_GOOD;
    const Interaction *furthest = all->of;
    for (const Interaction *found = all->of; found < all->of + all->count; found++)
        if (distance_excess(found->distance.after) > distance_excess(furthest->distance.after))
            furthest = found;
    const Gap gap = furthest->distance.after;
    const Grade grade = grade_distance(gap);
    const bool is_triple = furthest->count == 3;
    char among[64] = "";
    if (all->columns_compared < columns->count)
        snprintf(among, sizeof among, ", among the %d that vary most", all->columns_compared);
    if (grade == GRADE_GOOD)
        verdict_add(verdict, grade_capped(grade, worst), "Interactions",
                    "There is no sign of a shift%s in how the columns go together%s.",
                    columns->is_weighted ? " left" : "", among);
    else
        verdict_add(verdict, grade_capped(grade, worst), "Interactions",
                    "%s%s%s and %s %sgo together differently in the two tables, at a distance of "
                    "%.2f, where up to %.2f passes.",
                    verdict_name(furthest->columns[0]->name).text, is_triple ? ", " : "",
                    is_triple ? verdict_name(furthest->columns[1]->name).text : "",
                    verdict_name(furthest->columns[furthest->count - 1]->name).text,
                    columns->is_weighted ? "still " : "", gap.size, distance_limit(gap));
    return grade;
}

Grade check_columns(const ColumnShifts *columns, Grade worst, Verdict *verdict) {
    const Grade means = check_means(columns, worst, verdict);
    const Grade distributions = check_distributions(columns, worst, verdict);
    return grade_worse(grade_worse(means, distributions),
                       check_interactions(columns, worst, verdict));
}

void note_columns(const ColumnShifts *columns, Verdict *verdict) {
    verdict_add(
        verdict, GRADE_NOTE, "Before correction",
        "Columns that differ between the tables: %s of %s. The largest distance is %.2f, in %s.",
        text_count(distant_columns(columns, false)).text, text_count(columns->count).text,
        columns->of->distance.before.size, verdict_name(columns->of->source->name).text);
}
