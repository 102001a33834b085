#include "commands/command.h"

#include "base/text.h"
#include "table/writer.h"

#include <float.h>
#include <math.h>

typedef struct {
    InputArguments inputs;
    const char *out;

    Table table;
    Scan scan;
    TablePlan plan;
    Cells *cells;
    float *narrowed; // the chunk as float32, when the matrix is
    Arena arena;
} Conversion;

#define AT(field) offsetof(Conversion, field)

static const Option options[] = {
    {"out", OPTION_OUTPUT, AT(out), "FILE.h5|.csv|.parquet",
     .help = "HDF5 loads fastest; CSV is written in the plainest dialect", .required = true},
    {0}};

static bool fits_float(double value) {
    return !isfinite(value) || (fabs(value) <= FLT_MAX && (float)value == value);
}

// Stops at the first cell that float32 would change, which for decimals is in the first chunk.
static Status find_whether_floats_serve(const Table *table, const char *path, bool *floats_serve) {
    SCOPED(scan_end) Scan scan = {0};
    TRY(scan_begin_copy(table, path, &scan));
    bool fits = scan.as_texts.count == 0, is_known = true;
    for (int k = 0; k < table->column_count; k++)
        is_known &= table->columns[k].fits_float;
    while (fits && !is_known && scan_next(&scan))
        for (int i = 0; i < scan.count * scan.as_numbers.count; i++)
            fits &= fits_float(scan.numbers[i]);
    *floats_serve = !comm_any(table->comm, !fits);
    return scan_status(&scan);
}

static void release(void *state) {
    Conversion *c = state;
    scan_end(&c->scan);
    table_close(&c->table);
    arena_release(&c->arena);
}

static Status plan_conversion(Conversion *c) {
    const Table *table = &c->table;
    bool as_floats = false;
    // The shortest text of a float32 would be read back as another float64.
    if (!text_ends_with(c->plan.path, ".csv") && !copy_is_typed(c->plan.path))
        TRY(find_whether_floats_serve(table, c->plan.path, &as_floats));
    TRY(scan_begin_copy(table, c->plan.path, &c->scan));
    OutputColumn *columns = ARENA_ARRAY(&c->arena, OutputColumn, table->column_count);
    c->cells = ARENA_ARRAY(&c->arena, Cells, table->column_count);
    if (as_floats)
        c->narrowed = ARENA_ARRAY(&c->arena, float, c->scan.capacity * table->column_count);
    TRY(comm_agree(table->comm, arena_status(&c->arena)));
    table_columns_of_scan(&c->scan, columns, c->cells);
    for (int k = 0; k < table->column_count && as_floats; k++)
        columns[k].type = CELL_FLOAT;
    c->plan.total_rows = table->rows.total;
    c->plan.rows_of = table;
    c->plan.column_count = table->column_count;
    c->plan.columns = columns;
    c->plan.as_matrix = c->scan.as_texts.count == 0;
    c->plan.image = table->image;
    return STATUS_OK;
}

static Status copy_rows(const Job *job, Conversion *c) {
    Scan *scan = &c->scan;
    const RowRange rows = c->table.rows;
    SCOPED(table_writer_discard) TableWriter writer = {0};
    TRY(table_writer_begin(job, &c->plan, &writer));
    table_writer_begin_part(&writer, rows.count);
    while (scan_next(scan)) {
        for (int i = 0; c->narrowed && i < scan->count * scan->as_numbers.count; i++)
            c->narrowed[i] = (float)scan->numbers[i];
        if (c->plan.as_matrix)
            table_writer_add_matrix(&writer, scan->count,
                                    c->narrowed ? (const void *)c->narrowed : scan->numbers);
        else
            table_writer_add(&writer, scan->count, c->cells);
        job_progress(job, (double)(scan->first - rows.first) / (double)rows.count);
    }
    TRY(scan_status(scan));
    TRY(table_writer_end_part(&writer));
    return table_writer_commit(&writer);
}

static Status compute(Run *run, void *state) {
    Conversion *c = state;
    TRY(inputs_open_table(&run->job, &c->inputs, c->inputs.data, &c->table));
    for (int k = 0; k < c->table.column_count; k++) {
        const Column *column = &c->table.columns[k];
        if (column->is_nested)
            return REFUSE("%s, column '%s': it is nested (a list, a struct or a map), and convert "
                          "would lose it; flatten or remove it first",
                          c->table.path, column->name);
        if (column->problem)
            job_note(&run->job, "kept as text: %s", column->problem);
    }
    json_t *settings = json_object();
    inputs_add_settings(&c->inputs, settings);
    TRY(run_settle(run, settings, NULL));
    c->plan = run_output(run, c->out, &c->inputs);
    TRY(plan_conversion(c));
    job_phase(&run->job, "write");
    return copy_rows(&run->job, c);
}

static const char *layout_of(const Conversion *c) {
    return text_ends_with(c->plan.path, ".csv")       ? "text"
           : text_ends_with(c->plan.path, ".parquet") ? "Parquet"
           : c->narrowed                              ? "a float32 matrix"
           : c->plan.as_matrix                        ? "a float64 matrix"
           : table_plan_has_blocks(&c->plan)          ? "blocks of columns"
                                                      : "a dataset for each column";
}

static json_t *to_json(const Run *run, const void *state) {
    (void)run;
    const Conversion *c = state;
    return json_pack("{s:o, s:o, s:s}", "table", table_describe(&c->table), "out",
                     json_text(c->plan.path), "layout", layout_of(c));
}

static void print(const void *state) {
    const Conversion *c = state;
    printf("Wrote %s: %s rows and %s columns, as %s\n", c->plan.path,
           text_count(table_places(&c->table)).text, text_count(c->table.column_count).text,
           layout_of(c));
}

const Command convert_command = {
    .name = "convert",
    .purpose = "Rewrite a table in the form that loads fastest, losing nothing",
    .usage = "FILE --out FILE [OPTIONS]",
    .example = "mmd_dist convert export.csv --out table.h5",
    .groups =
        (const OptionGroup[]){
            {"Tables", operand_options, .offset = AT(inputs)},
            {.title = "Tables", .options = options},
            {.title = "Reading", .options = reading_options, .offset = AT(inputs)},
            {.title = "Writing", .options = writing_options, .offset = AT(inputs)},
            {0}},
    .is_program_only = true,
    .size = sizeof(Conversion),
    .compute = compute,
    .to_json = to_json,
    .print = print,
    .release = release,
};
