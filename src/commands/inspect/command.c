#include "commands/command.h"

#include "base/text.h"
#include "encode/profile.h"
#include "text/time_text.h"
#include "text/unicode.h"

#include <math.h>
#include <utf8proc.h>

enum { LEVELS_IN_JSON = 20, LEVELS_IN_TEXT = 4, WIDEST_NAME = 32 };

static const Option options[] = {{"categorical", OPTION_NAMES,
                                  offsetof(InputArguments, categorical), "A,B",
                                  .help = "Show these columns as categories"},
                                 {0}};

typedef struct {
    InputArguments arguments;
    Table table;
    Scan scan;
    Profile profile;
} Inspection;

typedef struct {
    const Column *column;
    ColumnType type;        // text for a column that --categorical names
    const LevelSet *levels; // NULL for numbers
    Moments moments;        // of text, only the count
    double missing_rate;
} ColumnProfile;

static ColumnProfile column_profile(const Inspection *inspection, int c) {
    const Profile *profile = &inspection->profile;
    const int text_slot = inspection->scan.text_slots[c];
    ColumnProfile found = {.column = &inspection->table.columns[c], .type = COLUMN_TEXT};
    if (text_slot >= 0) {
        found.levels = &profile->texts[text_slot];
        found.moments.count = profile->text_cells[text_slot];
    } else {
        found.type = found.column->type;
        found.moments = profile->numbers[inspection->scan.number_slots[c]];
    }
    const double rows = (double)inspection->table.rows.total;
    found.missing_rate = (rows - (double)found.moments.count) / rows;
    return found;
}

static Status begin_scan(const Job *job, const InputArguments *arguments, const Table *table,
                         Scan *scan) {
    SCOPED_ARENA(scratch);
    const int count = table->column_count;
    int *lists[] = {ARENA_ARRAY(&scratch, int, count), ARENA_ARRAY(&scratch, int, count)};
    int lengths[] = {0, 0};
    bool *is_named = ARENA_ARRAY(&scratch, bool, count);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    for (int i = 0, column; i < arguments->categorical.count; i++) {
        TRY(table_require(table, arguments->categorical.names[i], "--categorical", &column));
        is_named[column] = true;
    }
    for (int c = 0; c < count; c++) {
        Column *column = &table->columns[c];
        column->is_unused = column->is_nested; // it is listed with a warning
        const int is_text = is_named[c] || column->type == COLUMN_TEXT;
        lists[is_text][lengths[is_text]++] = c;
        if (!is_named[c] && column->problem)
            job_warn(job, "%s", column->problem);
        else if (!is_named[c] && column->remark)
            job_note(job, "%s", column->remark);
    }
    TRY(scan_begin(table, (ColumnList){lengths[0], lists[0]}, (ColumnList){lengths[1], lists[1]},
                   scan));
    scan->allows_infinity = true;
    return STATUS_OK;
}

static Status compute(Run *run, void *state) {
    Inspection *inspection = state;
    const InputArguments *arguments = &inspection->arguments;
    Table *table = &inspection->table;
    TRY(inputs_open_table(&run->job, arguments, arguments->data, table));
    TRY(begin_scan(&run->job, arguments, table, &inspection->scan));
    return profile_scan(&run->job, &inspection->scan, false, NULL, &inspection->profile);
}

static void release(void *state) {
    Inspection *inspection = state;
    profile_release(&inspection->profile);
    scan_end(&inspection->scan);
    table_close(&inspection->table);
}

typedef struct {
    int count;
    const Level *levels[LEVELS_IN_JSON + 1]; // the last place takes what an insertion pushes out
} CommonestLevels;

static CommonestLevels commonest_levels(const LevelSet *set) {
    CommonestLevels best = {0};
    for (int i = 0; i < set->count && !set->is_full; i++) {
        int place = best.count;
        for (; place > 0 && best.levels[place - 1]->count < set->levels[i].count; place--)
            best.levels[place] = best.levels[place - 1];
        best.levels[place] = &set->levels[i];
        best.count += best.count < LEVELS_IN_JSON;
    }
    return best;
}

// Returns a place in `text`, because a time of day has no date to show.
static const char *show_time(double value, char text[TIME_TEXT_SIZE]) {
    const int length = time_format(value, text), date_length = (int)strlen("1970-01-01 ");
    return text + (value > 0 && value < 86400 && length > date_length ? date_length : 0);
}

static json_t *value_to_json(ColumnType type, double value) {
    char text[TIME_TEXT_SIZE];
    return type == COLUMN_TIME && isfinite(value) ? json_string(show_time(value, text))
                                                  : json_number(value);
}

static json_t *levels_to_json(const LevelSet *set) {
    const CommonestLevels best = commonest_levels(set);
    json_t *list = json_array();
    for (int i = 0; i < best.count; i++)
        json_array_append_new(list, json_pack("{s:s, s:I}", "level", best.levels[i]->name.text,
                                              "rows", (json_int_t)best.levels[i]->count));
    return json_pack("{s:o, s:o}", "levels", set->is_full ? json_null() : json_integer(set->count),
                     "commonest", list);
}

static json_t *moments_to_json(ColumnType type, Moments m) {
    const bool has_mean = m.count > 0 && isfinite(m.squares);
    return json_pack("{s:o, s:o, s:o, s:o, s:b}", "min", value_to_json(type, m.low), "max",
                     value_to_json(type, m.high), "mean",
                     value_to_json(type, has_mean ? m.mean : NAN), "deviation",
                     json_number(sqrt(m.squares / (double)m.count)), "infinite",
                     m.count > 0 && (isinf(m.low) || isinf(m.high)));
}

static json_t *to_json(const Run *run, const void *state) {
    (void)run;
    const Inspection *inspection = state;
    json_t *columns = json_array();
    for (int c = 0; c < inspection->table.column_count; c++) {
        const ColumnProfile p = column_profile(inspection, c);
        json_t *json = json_pack("{s:s, s:s, s:b}", "name", p.column->name, "type",
                                 column_type_name(p.type), "index", p.column->is_index);
        json_object_update_new(json, p.levels ? levels_to_json(p.levels)
                                              : moments_to_json(p.type, p.moments));
        json_object_set_new(json, "missing_rate", json_number(p.missing_rate));
        json_array_append_new(columns, json);
    }
    return json_pack("{s:o, s:o}", "table", table_describe(&inspection->table), "columns", columns);
}

// Each format describes its own layout, with keys of its choice.
static void print_layout(const Table *table) {
    const json_t *layout = table->layout;
    printf("%s: %s rows, %s columns\n", table->path, text_count(table->rows.total).text,
           text_count(table->column_count).text);
    printf("Format: %s%s", json_is_true(json_object_get(layout, "gzipped")) ? "gzipped " : "",
           json_text_at(layout, "format"));
    if (json_number_at(layout, "parts") > 1)
        printf(" in %s parts", text_count((int64_t)json_number_at(layout, "parts")).text);
    if (json_object_get(layout, "dataset"))
        printf(", %s (%s)", json_text_at(layout, "dataset"), json_text_at(layout, "layout"));
    if (json_object_get(layout, "delimiter")) {
        const char *delimiter = json_text_at(layout, "delimiter");
        printf(", %s, delimiter '%s', decimal %s, %s", json_text_at(layout, "encoding"),
               *delimiter == '\t' ? "\\t" : delimiter, json_text_at(layout, "decimal"),
               json_is_true(json_object_get(layout, "header")) ? "header" : "no header");
        if (json_number_at(layout, "skipped_lines") > 0)
            printf(", from line %.0f", json_number_at(layout, "skipped_lines") + 1);
    }
    if (table->image.height > 0)
        printf(", images of %d x %d x %d", table->image.height, table->image.width,
               table->image.channels);
    printf("\n\n");
}

static void print_value(ColumnType type, double value, const char *if_infinite) {
    char text[TIME_TEXT_SIZE];
    if (!isfinite(value))
        fputs(if_infinite, stdout);
    else if (type == COLUMN_TIME)
        fputs(show_time(value, text), stdout);
    else
        printf("%.10g", value);
}

static void print_values(ColumnProfile p) {
    if (p.moments.count == 0) {
        printf("none");
    } else if (!p.levels) {
        print_value(p.type, p.moments.low, "-inf");
        printf(" to ");
        print_value(p.type, p.moments.high, "inf");
    } else if (p.levels->is_full) {
        printf("more than %s levels", text_count(TABLE_MAX_LEVELS).text);
    } else {
        const CommonestLevels best = commonest_levels(p.levels);
        printf("%s level%s: ", text_count(p.levels->count).text, best.count > 1 ? "s" : "");
        for (int i = 0; i < best.count && i < LEVELS_IN_TEXT; i++)
            printf("%s%s", i ? ", " : "", excerpt_of(span_of(best.levels[i]->name.text)).text);
        fputs(best.count > LEVELS_IN_TEXT ? ", ..." : "", stdout);
    }
    putchar('\n');
}

static int count_characters(const char *text) {
    return (int)utf8proc_decompose((const uint8_t *)text, 0, NULL, 0, UTF8PROC_NULLTERM);
}

static void print(const void *state) {
    const Table *table = &((const Inspection *)state)->table;
    print_layout(table);
    int width = (int)strlen("column");
    for (int c = 0; c < table->column_count; c++)
        width = (int)max_i64(width, min_i64(count_characters(table->columns[c].name), WIDEST_NAME));
    printf("%-*s  %-7s  %7s  %s\n", width, "column", "type", "missing", "values");
    for (int c = 0; c < table->column_count; c++) {
        const ColumnProfile p = column_profile(state, c);
        const Excerpt name = excerpt_of(span_of(p.column->name));
        printf("%s%*s  %-7s  %6.1f%%  ", name.text,
               (int)max_i64(width - count_characters(name.text), 0), "",
               p.column->is_index ? "index" : column_type_name(p.type),
               p.missing_rate > 0 ? fmax(100 * p.missing_rate, 0.1) : 0);
        print_values(p);
    }
}

const Command inspect_command = {
    .name = "inspect",
    .purpose = "Show how a table is read: its dialect, rows and columns",
    .usage = "FILE [OPTIONS]",
    .example = "mmd_dist inspect patients.csv.gz --na Unknown",
    .groups = (const OptionGroup[]){{.title = "Table", .options = operand_options},
                                    {.title = "Table", .options = options},
                                    {.title = "Reading", .options = reading_options},
                                    {0}},
    .is_program_only = true,
    .omits_time = true,
    .size = sizeof(Inspection),
    .compute = compute,
    .to_json = to_json,
    .print = print,
    .release = release,
};
