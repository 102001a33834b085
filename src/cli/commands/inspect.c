#include "cli/command.h"

#include "base/text.h"
#include "encode/profile.h"
#include "encode/row_ids.h"
#include "run/inputs.h"
#include "text/number_text.h"
#include "text/time_text.h"
#include "text/unicode.h"

#include <math.h>
#include <utf8proc.h>

enum { LEVELS_IN_JSON = 20, LEVELS_IN_TEXT = 4, WIDEST_NAME = 32 };

static const Option options[] = {{"data", OPTION_INPUT, offsetof(InputArguments, data), "FILE",
                                  "Delimited text, HDF5 (FILE or FILE:/dataset), .npy or IDX",
                                  .required = true, .is_operand = true},
                                 {"categorical", OPTION_NAMES,
                                  offsetof(InputArguments, categorical), "A,B",
                                  "Show these columns as categories"},
                                 {0}};

// The commonest first, by insertion into a short list with one spare place at its end.
static json_t *commonest_levels(const LevelSet *set) {
    const Level *best[LEVELS_IN_JSON + 1];
    int count = 0;
    for (int i = 0; i < set->count; i++) {
        int place = count;
        for (; place > 0 && best[place - 1]->count < set->levels[i].count; place--)
            best[place] = best[place - 1];
        best[place] = &set->levels[i];
        count += count < LEVELS_IN_JSON;
    }
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, json_pack("{s:s, s:I}", "level", best[i]->name.text, "rows",
                                              (json_int_t)best[i]->count));
    return list;
}

static json_t *json_value(const Column *column, double value) {
    char text[TIME_TEXT_SIZE];
    if (column->type != COLUMN_TIME || !isfinite(value))
        return json_number(value);
    // A time of day has no date to show.
    const int length = time_format(value, text);
    return json_string(text + (value > 0 && value < 86400 && length > 11 ? 11 : 0));
}

static json_t *describe_column(const Table *table, const Scan *scan, const Profile *profile,
                               int c) {
    const Column *column = &table->columns[c];
    const bool is_text = scan->text_slots[c] >= 0;
    json_t *json = json_pack("{s:s, s:s, s:b}", "name", column->name, "type",
                             column_type_name(is_text ? COLUMN_TEXT : column->type), "index",
                             column->is_index);
    double present = 0;
    if (is_text) {
        const LevelSet *set = &profile->texts[scan->text_slots[c]];
        present = (double)profile->text_cells[scan->text_slots[c]];
        json_object_set_new(json, "levels", set->is_full ? json_null() : json_integer(set->count));
        json_object_set_new(json, "commonest", set->is_full ? json_array() : commonest_levels(set));
    } else {
        const Moments m = profile->numbers[scan->number_slots[c]];
        const bool has_moments = m.count > 0 && isfinite(m.squares);
        present = (double)m.count;
        json_object_update_new(
            json, json_pack("{s:o, s:o, s:o, s:o, s:b}", "min", json_value(column, m.low), "max",
                            json_value(column, m.high), "mean",
                            json_value(column, has_moments ? m.mean : NAN), "deviation",
                            json_number(sqrt(m.squares / present)), "infinite",
                            m.count > 0 && (isinf(m.low) || isinf(m.high))));
    }
    const double rows = (double)table->rows.total;
    json_object_set_new(json, "missing_rate", json_number((rows - present) / rows));
    return json;
}

static bool looks_like_id(const Column *column, const Scan *scan, const Profile *profile, int c) {
    const int slot = scan->text_slots[c];
    if (column->is_index || scan->table->image.height > 0)
        return false;
    if (slot >= 0)
        return profile->texts[slot].is_full ||
               levels_look_like_ids(profile->texts[slot].count, profile->text_cells[slot]);
    return column->type == COLUMN_NUMBER &&
           numbers_look_like_ids(profile->numbers[scan->number_slots[c]], column->name);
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
        const Column *column = &table->columns[c];
        const int is_text = is_named[c] || column->type == COLUMN_TEXT;
        lists[is_text][lengths[is_text]++] = c;
        if (!is_named[c] && (column->problem || column->remark))
            job_warn(job, "%s", column->problem ? column->problem : column->remark);
    }
    TRY(scan_begin(table, (ColumnList){lengths[0], lists[0]}, (ColumnList){lengths[1], lists[1]},
                   scan));
    scan->allows_infinity = true;
    return STATUS_OK;
}

static Status run(Session *session, void *context) {
    const InputArguments *arguments = context;
    SCOPED(table_close) Table table = {0};
    SCOPED(scan_end) Scan scan = {0};
    SCOPED(profile_release) Profile profile = {0};
    TRY(inputs_open_table(&session->job, arguments, arguments->data, &table));
    TRY(begin_scan(&session->job, arguments, &table, &scan));
    TRY(profile_scan(&session->job, &scan, &profile));
    json_t *columns = json_array();
    for (int c = 0; c < table.column_count; c++) {
        json_array_append_new(columns, describe_column(&table, &scan, &profile, c));
        if (looks_like_id(&table.columns[c], &scan, &profile, c))
            job_warn(&session->job,
                     "column '%s' looks like a row id; if it is one, give the other commands --id "
                     "or --drop with its name",
                     table.columns[c].name);
    }
    json_object_set_new(session->summary, "table", table_describe(&table));
    json_object_set_new(session->summary, "columns", columns);
    return STATUS_OK;
}

static void print_layout(const json_t *table) {
    printf("%s: %s rows, %s columns\n", json_text_at(table, "path"),
           text_count((int64_t)json_number_at(table, "rows")).text,
           text_count((int64_t)json_number_at(table, "columns")).text);
    printf("Format: %s%s", json_is_true(json_object_get(table, "gzipped")) ? "gzipped " : "",
           json_text_at(table, "format"));
    if (json_object_get(table, "dataset"))
        printf(", %s (%s)", json_text_at(table, "dataset"), json_text_at(table, "layout"));
    if (json_object_get(table, "delimiter")) {
        const char *delimiter = json_text_at(table, "delimiter");
        printf(", %s, delimiter '%s', decimal %s, %s", json_text_at(table, "encoding"),
               *delimiter == '\t' ? "\\t" : delimiter, json_text_at(table, "decimal"),
               json_is_true(json_object_get(table, "header")) ? "header" : "no header");
        if (json_number_at(table, "skipped_lines") > 0)
            printf(", from line %.0f", json_number_at(table, "skipped_lines") + 1);
    }
    const json_t *image = json_object_get(table, "image");
    for (size_t i = 0; i < json_array_size(image); i++)
        printf("%s%d", i ? " x " : ", images of ",
               (int)json_integer_value(json_array_get(image, i)));
    printf("\n\n");
}

static void print_value(const json_t *value, const char *otherwise) {
    if (json_is_number(value))
        printf("%.10g", json_number_value(value));
    else
        fputs(json_is_string(value) ? json_string_value(value) : otherwise, stdout);
}

static void print_values(const json_t *column) {
    const json_t *commonest = json_object_get(column, "commonest");
    const double levels = json_number_at(column, "levels");
    if (!(json_number_at(column, "missing_rate") < 1)) {
        printf("none");
    } else if (!commonest) {
        print_value(json_object_get(column, "min"), "-inf");
        printf(" to ");
        print_value(json_object_get(column, "max"), "inf");
    } else if (isnan(levels)) {
        printf("more than %s levels", text_count(TABLE_MAX_LEVELS).text);
    } else {
        printf("%s level%s: ", text_count((int64_t)levels).text, levels > 1 ? "s" : "");
        for (int i = 0; i < levels && i < LEVELS_IN_TEXT; i++)
            printf("%s%s", i ? ", " : "",
                   excerpt_of(span_of(json_text_at(json_array_get(commonest, i), "level"))).text);
        fputs(levels > LEVELS_IN_TEXT ? ", ..." : "", stdout);
    }
    putchar('\n');
}

static int count_characters(const char *text) {
    return (int)utf8proc_decompose((const uint8_t *)text, 0, NULL, 0, UTF8PROC_NULLTERM);
}

static void print(const json_t *summary) {
    print_layout(json_object_get(summary, "table"));
    const json_t *columns = json_object_get(summary, "columns"), *column;
    size_t i;
    int width = (int)strlen("column");
    json_array_foreach(columns, i, column) {
        width = (int)max_i64(width,
                             min_i64(count_characters(json_text_at(column, "name")), WIDEST_NAME));
    }
    printf("%-*s  %-7s  %7s  %s\n", width, "column", "type", "missing", "values");
    json_array_foreach(columns, i, column) {
        const Excerpt name = excerpt_of(span_of(json_text_at(column, "name")));
        const double missing = json_number_at(column, "missing_rate");
        printf("%s%*s  %-7s  %6.1f%%  ", name.text,
               (int)max_i64(width - count_characters(name.text), 0), "",
               json_is_true(json_object_get(column, "index")) ? "index"
                                                              : json_text_at(column, "type"),
               missing > 0 ? fmax(100 * missing, 0.1) : 0);
        print_values(column);
    }
}

const Command inspect_command = {
    .name = "inspect",
    .purpose = "Show how a table is read: its dialect, rows and columns",
    .usage = "FILE [OPTIONS]",
    .example = "mmd_dist inspect patients.csv.gz --na Unknown",
    .groups = (const OptionGroup[]){{"Table", options}, {"Reading", reading_options}, {0}},
    .arguments_size = sizeof(InputArguments),
    .run = run,
    .print = print,
};
