#include "base/text.h"
#include "cli/command.h"
#include "cli/commands/generate_rows.h"
#include "cli/print/print.h"
#include "table/writer.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

enum { CHUNK_CELLS = 1 << 18, DEFAULT_GAUSSIAN_WIDTH = 8, MIN_MISSINGNESS_WIDTH = 2 };

typedef enum { KIND_GAUSSIAN, KIND_MISSINGNESS } Kind;
typedef enum { FORMAT_H5, FORMAT_CSV } Format;
typedef enum { PART_TRAIN = SIDE_TRAIN, PART_TEST = SIDE_TEST, PART_TRUTH, PART_COUNT } Part;

static const char *const kind_names[] = {"gaussian", "missingness"};
static const char *const part_names[] = {"train", "test", "truth"};
static const char *const endings[] = {"h5", "csv"};

typedef struct {
    Kind kind;
    const char *out;
    Format format;
    int64_t rows[2], width;
    double shift; // NaN until it is given or settled
    bool with_target;
} Arguments;

static const Option options[] = {
    {"kind", OPTION_CHOICE, offsetof(Arguments, kind), "gaussian|missingness",
     "gaussian: a shift with known weights. missingness: a feature that goes missing and drifts",
     .required = true, .is_operand = true},
    {"out", OPTION_TEXT, offsetof(Arguments, out), "DIR",
     "The folder for the train, test and truth files; made if absent", .required = true},
    {"format", OPTION_CHOICE, offsetof(Arguments, format), "h5|csv",
     "The files' format (default h5, in float32)"},
    {"train-rows", OPTION_INTEGER, offsetof(Arguments, rows[SIDE_TRAIN]), "N", "Default 5000", 1,
     1e12},
    {"test-rows", OPTION_INTEGER, offsetof(Arguments, rows[SIDE_TEST]), "N", "Default 5000", 1,
     1e12},
    {"width", OPTION_INTEGER, offsetof(Arguments, width), "N",
     "Feature columns (default 8 for gaussian, 2 for missingness)", 1, TABLE_MAX_COLUMNS - 1},
    {"shift", OPTION_REAL, offsetof(Arguments, shift), "S",
     "gaussian: the distance between the means, in standard deviations (default 1)", 0, 10},
    {"with-target", OPTION_FLAG, offsetof(Arguments, with_target), NULL,
     "gaussian: add a column y, on which weighting improves a linear model"},
    {0}};

static void set_defaults(void *arguments) {
    *(Arguments *)arguments = (Arguments){.rows = {5000, 5000}, .shift = NAN};
}

typedef struct {
    Kind kind;
    Recipe recipe;
    ExactSum golden_squared_error;
} Generator;

static void make_rows(Generator *generator, Part part, RowRange rows, void *chunk) {
    const Recipe *recipe = &generator->recipe;
    const bool is_gaussian = generator->kind == KIND_GAUSSIAN;
    const int columns = recipe->width + recipe->has_target;
    double *truth = chunk, target = 0;
    for (int64_t i = 0, row = rows.first; i < rows.count; i++, row++) {
        if (part != PART_TRUTH) {
            (is_gaussian ? gaussian_row : missingness_row)(recipe, (Side)part, row,
                                                           (float *)chunk + i * columns);
        } else if (is_gaussian) {
            truth[i] = gaussian_weight(recipe, row);
        } else {
            truth[i] = missingness_golden(recipe, row, &target);
            exact_sum_add(&generator->golden_squared_error, square(truth[i] - target));
        }
    }
}

static Status write_part(Job *job, Generator *generator, Part part, const TablePlan *plan) {
    const int64_t chunk_rows = divide_up(CHUNK_CELLS, plan->column_count);
    SCOPED_ARENA(scratch);
    void *chunk = ARENA_ARRAY(&scratch, double, chunk_rows * plan->column_count);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    job_phase(job, part_names[part]);
    SCOPED(table_writer_discard) TableWriter writer = {0};
    TRY(table_writer_begin(job, plan, &writer));
    for (int64_t done = 0; done < plan->total_rows;) {
        RowRange rows =
            range_of_rank(job->comm, min_i64(plan->total_rows - done, chunk_rows * job->comm.size));
        rows.first += done;
        make_rows(generator, part, rows, chunk);
        table_writer_begin_part(&writer, rows.count);
        table_writer_add_matrix(&writer, rows.count, chunk);
        TRY(table_writer_end_part(&writer));
        done += rows.total;
        job_progress(job, (double)done / (double)plan->total_rows);
    }
    return table_writer_commit(&writer);
}

// Makes the parents too.
static Status make_folder(char *path) {
    for (char *slash = path; slash;) {
        slash = strchr(slash + 1, '/');
        if (slash)
            *slash = '\0';
        struct stat found;
        const int reason = mkdir(path, 0777) == 0 ? 0 : errno;
        if (stat(path, &found) != 0 || !S_ISDIR(found.st_mode))
            return REFUSE("cannot make the folder %s: %s; choose another --out", path,
                          strerror(reason));
        if (slash)
            *slash = '/';
    }
    return STATUS_OK;
}

static Status plan_files(Session *session, const Arguments *arguments, const Recipe *recipe,
                         Arena *arena, TablePlan plans[PART_COUNT]) {
    static const OutputColumn truths[] = {
        {.name = "weight", .type = CELL_DOUBLE, .dataset = "weights"},
        {.name = "prediction", .type = CELL_DOUBLE}};
    const Comm comm = session->job.comm;
    const int count = recipe->width + recipe->has_target;
    OutputColumn *columns = ARENA_ARRAY(arena, OutputColumn, count);
    for (int k = 0; columns && k < count; k++)
        columns[k] =
            (OutputColumn){.name = k < recipe->width ? arena_printf(arena, "x%d", k + 1) : "y",
                           .type = CELL_FLOAT};
    char *folder = arena_printf(arena, "%s", arguments->out);
    const char *slash = text_ends_with(arguments->out, "/") ? "" : "/";
    for (Part part = 0; part < PART_COUNT; part++) {
        const bool is_truth = part == PART_TRUTH;
        const Side truth_side = arguments->kind == KIND_GAUSSIAN ? SIDE_TRAIN : SIDE_TEST;
        plans[part] =
            (TablePlan){.path = arena_printf(arena, "%s%s%s.%s", arguments->out, slash,
                                             part_names[part], endings[arguments->format]),
                        .provenance = session->provenance,
                        .total_rows = arguments->rows[is_truth ? truth_side : (Side)part],
                        .column_count = is_truth ? 1 : count,
                        .columns = is_truth ? &truths[arguments->kind] : columns,
                        .as_matrix = !is_truth};
    }
    TRY(comm_agree(comm, arena_status(arena)));
    TRY(comm_agree(comm, comm.rank == 0 ? make_folder(folder) : STATUS_OK));
    for (Part part = 0; part < PART_COUNT; part++)
        TRY(output_check_writable(comm, plans[part].path));
    return STATUS_OK;
}

static Status settle(Session *session, Arguments *arguments) {
    const bool is_gaussian = arguments->kind == KIND_GAUSSIAN;
    if (arguments->width == 0)
        arguments->width = is_gaussian ? DEFAULT_GAUSSIAN_WIDTH : MIN_MISSINGNESS_WIDTH;
    if (arguments->out[0] == '\0')
        return REFUSE("--out is empty; name a folder");
    if (!is_gaussian && arguments->width < MIN_MISSINGNESS_WIDTH)
        return REFUSE("missingness data has two features or more; raise --width");
    if (!is_gaussian && !isnan(arguments->shift))
        return REFUSE("--shift applies to gaussian data only; leave it out");
    if (isnan(arguments->shift))
        arguments->shift = 1;
    arguments->with_target |= !is_gaussian;
    json_t *settings = json_pack("{s:s, s:I, s:I}", "kind", kind_names[arguments->kind], "width",
                                 (json_int_t)arguments->width, "seed", (json_int_t)session->seed);
    if (is_gaussian)
        json_object_set_new(settings, "shift", json_real(arguments->shift));
    return session_settle(session, settings, NULL);
}

static Status run(Session *session, void *untyped) {
    Arguments *arguments = untyped;
    TRY(settle(session, arguments));
    Generator generator = {.kind = arguments->kind,
                           .recipe = recipe_make(session->seed, (int)arguments->width,
                                                 arguments->with_target, arguments->shift,
                                                 arguments->rows[SIDE_TRAIN])};
    SCOPED_ARENA(arena);
    TablePlan plans[PART_COUNT];
    TRY(plan_files(session, arguments, &generator.recipe, &arena, plans));
    json_t *summary = session->summary;
    for (Part part = 0; part < PART_COUNT; part++) {
        TRY(write_part(&session->job, &generator, part, &plans[part]));
        json_object_set_new(summary, part_names[part], json_text(plans[part].path));
    }
    json_object_set_new(summary, "n_train", json_integer(arguments->rows[SIDE_TRAIN]));
    json_object_set_new(summary, "n_test", json_integer(arguments->rows[SIDE_TEST]));
    json_object_set_new(summary, "target", json_text(arguments->with_target ? "y" : NULL));
    if (arguments->kind == KIND_GAUSSIAN) {
        const double fraction = gaussian_effective_fraction(&generator.recipe);
        json_object_set_new(summary, "expected_ess",
                            json_number(fraction * (double)arguments->rows[SIDE_TRAIN]));
    } else {
        comm_sum_exact(session->job.comm, &generator.golden_squared_error, 1);
        const double total = exact_sum_value(&generator.golden_squared_error);
        json_object_set_new(summary, "golden_mse",
                            json_number(total / (double)arguments->rows[SIDE_TEST]));
    }
    return STATUS_OK;
}

static void print(const json_t *summary) {
    const char *const row_keys[] = {"n_train", "n_test"};
    const int width = (int)json_number_at(json_object_get(summary, "settings"), "width");
    for (Part part = 0; part < PART_TRUTH; part++)
        printf("%s: %s rows of %d feature%s%s\n", json_text_at(summary, part_names[part]),
               text_count_at(summary, row_keys[part]).text, width, width == 1 ? "" : "s",
               json_is_null(json_object_get(summary, "target")) ? "" : " and the target y");
    printf("%s: ", json_text_at(summary, "truth"));
    if (json_object_get(summary, "golden_mse"))
        printf("the golden model's test predictions, with an MSE of %.3f\n",
               json_number_at(summary, "golden_mse"));
    else
        printf("the true weights, with an effective sample size near %s\n",
               text_count(llround(fmax(json_number_at(summary, "expected_ess"), 1))).text);
}

const Command generate_command = {
    .name = "generate",
    .purpose = "Make shifted tables whose right answer is known",
    .usage = "gaussian|missingness --out DIR [OPTIONS]",
    .example = "mmd_dist generate gaussian --train-rows 100000 --width 16 --out data",
    .groups = (const OptionGroup[]){{"Data", options}, {0}},
    .takes = TAKES_SEED,
    .arguments_size = sizeof(Arguments),
    .set_defaults = set_defaults,
    .run = run,
    .print = print,
};
