#include "commands/kmm/margin_file.h"

#include "base/text.h"
#include "table/cells/spelling.h"

#include <string.h>

// The training table's levels, by any spelling.
typedef struct {
    LevelSet levels;
    Spellings spellings;
} LevelIndex;

static void level_index_release(LevelIndex *index) {
    levels_release(&index->levels);
    spellings_release(&index->spellings);
}

static int find_level(const CategoryMargin *category, const LevelIndex *index, const char *level) {
    int code = levels_find(&index->levels, span_of(level));
    code = code >= 0 ? code : spellings_find(&index->spellings, span_of(level));
    return code >= 0 && category->held[code] > 0 ? code : -1;
}

static Status refuse_absent(const char *path, const CategoryMargin *category, const char *level) {
    Suggestion suggestion = {.typed = level};
    for (int code = 0; code < category->levels.count; code++)
        if (category->held[code] > 0)
            suggestion_offer(&suggestion, category->levels.names[code]);
    if (suggestion.nearest)
        return REFUSE("%s lists the level '%.60s' of '%s', which no training row has; did you mean "
                      "'%.60s'? Otherwise merge it with another level",
                      path, level, category->column, suggestion.nearest);
    return REFUSE(
        "%s lists the level '%.60s' of '%s', which no training row has, so no weights can "
        "give it a share; write it as the table does, or merge it with another level",
        path, level, category->column);
}

// Puts the values, as they are, in place of the shares.
static Status take_lines(const MarginFile *file, CategoryMargin *category) {
    SCOPED(level_index_release) LevelIndex index = {0};
    for (int code = 0; code < category->levels.count; code++) {
        category->shares[code] = NAN;
        levels_add(&index.levels, span_of(category->levels.names[code]), 1);
    }
    spellings_index(&index.levels, &index.spellings);
    if (index.levels.is_out_of_memory || index.spellings.keys.is_out_of_memory)
        return FAIL("out of memory for the levels of column '%s'", category->column);
    for (const MarginLine *line = file->lines; line < file->lines + file->count; line++) {
        if (strcmp(line->column, category->column) != 0)
            continue;
        const int code = find_level(category, &index, line->level);
        if (code >= 0 && !isnan(category->shares[code]))
            return REFUSE("%s lists the level '%.60s' of '%s' twice; keep one", file->path,
                          line->level, category->column);
        if (code >= 0)
            category->shares[code] = line->value;
        else if (line->is_total)
            category->total = line->value;
        else if (line->value > 0)
            return refuse_absent(file->path, category, line->level);
    }
    return STATUS_OK;
}

typedef struct {
    double sum, largest;
    int count;
    bool has_fraction;
    const char *unlisted; // a level that training rows have, or NULL
} Listed;

static Listed listed_values(const CategoryMargin *category) {
    Listed listed = {0};
    for (int code = category->levels.count - 1; code >= 0; code--) {
        const double value = category->shares[code];
        if (isnan(value)) {
            listed.unlisted =
                category->held[code] > 0 ? category->levels.names[code] : listed.unlisted;
            continue;
        }
        listed.count++;
        listed.sum += value;
        listed.largest = fmax(listed.largest, value);
        listed.has_fraction |= value != rint(value);
    }
    return listed;
}

// Whether all the levels add up to 1 or to 100, but for their rounding to whole percentages.
static bool is_rounded_whole(const CategoryMargin *category, Listed listed, double whole) {
    const double step = whole / 100;
    bool are_rounded = !listed.unlisted;
    for (int code = 0; code < category->levels.count; code++)
        are_rounded &= !(fabs(remainder(category->shares[code], step)) > 1e-6 * step);
    return are_rounded &&
           fabs(listed.sum - whole) <= (fmin(listed.count / 2.0, sqrt(listed.count)) + 1e-6) * step;
}

static bool adds_up(const CategoryMargin *category, Listed listed, double total) {
    return margins_are_close(listed.sum, total) ||
           ((total == 1 || total == 100) && is_rounded_whole(category, listed, total));
}

// Shares and percentages say nothing of the population's size, but counts must agree on it.
static Status check_same_total(const char *path, const CategoryMargin *a, const CategoryMargin *b) {
    const double small = fmin(a->total, b->total), large = fmax(a->total, b->total);
    if (small <= 1 || margins_are_close(small, large) ||
        (margins_are_close(small, 100) && large > 200))
        return STATUS_OK;
    return REFUSE("the margins in %s contradict each other: those of '%s' add up to %.10g, and "
                  "those of '%s' to %.10g; correct them, or give shares",
                  path, a->column, a->total, b->column, b->total);
}

static Status divide_by_total(const char *path, CategoryMargin *category) {
    const Listed listed = listed_values(category);
    const double total = category->total;
    if (total == 0 && listed.unlisted)
        return REFUSE("%s does not list the level '%.60s' of '%s', and gives no total for its "
                      "counts; list every level, add one named total, or give shares",
                      path, listed.unlisted, category->column);
    if (!adds_up(category, listed, total) && (listed.sum > total || !listed.unlisted))
        return REFUSE("the margins in %s contradict each other: %s of '%s' add up to %.10g, not to "
                      "%.10g; correct them",
                      path, listed.unlisted ? "the listed levels" : "all the levels",
                      category->column, listed.sum, total);
    if (listed.unlisted && listed.sum >= total * (1 - 1e-9))
        return REFUSE("%s leaves no share for the level '%.60s' of '%s', which training rows have; "
                      "list it, with 0 if those rows should get no weight",
                      path, listed.unlisted, category->column);
    for (int code = 0; code < category->levels.count; code++)
        category->shares[code] /= listed.unlisted ? total : listed.sum;
    return STATUS_OK;
}

Status margin_shares_find(const MarginFile *file, CategoryMargin *categories, int count) {
    const CategoryMargin *largest = categories;
    for (CategoryMargin *category = categories; category < categories + count; category++) {
        TRY(take_lines(file, category));
        const Listed listed = listed_values(category);
        const bool are_shares = listed.largest <= 1 && (listed.has_fraction || listed.sum <= 1);
        if (category->total == 0)
            category->total = are_shares                       ? 1
                              : listed.unlisted                ? 0
                              : adds_up(category, listed, 100) ? 100
                                                               : listed.sum;
        largest = category->total > largest->total ? category : largest;
    }
    for (CategoryMargin *category = categories; category < categories + count; category++) {
        if (category->total == 0 && largest->total > 1)
            category->total = largest->total;
        TRY(check_same_total(file->path, largest, category));
        TRY(divide_by_total(file->path, category));
    }
    return STATUS_OK;
}

double margins_population(const CategoryMargin *categories, int count) {
    double largest = 0;
    for (const CategoryMargin *category = categories; category < categories + count; category++)
        largest = fmax(largest, category->total);
    return largest <= 1 || margins_are_close(largest, 1) || margins_are_close(largest, 100)
               ? 0
               : largest;
}
