#include "commands/command.h"

#include "base/text.h"
#include "commands/generate/rows.h"
#include "table/writer.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

enum { CHUNK_CELLS = 1 << 18, DEFAULT_GAUSSIAN_WIDTH = 8, MIN_MISSINGNESS_WIDTH = 2 };

typedef enum { KIND_GAUSSIAN, KIND_MISSINGNESS } Kind;
typedef enum { FORMAT_H5, FORMAT_CSV, FORMAT_PARQUET } Format;
typedef enum { PART_TRAIN = DOMAIN_TRAIN, PART_TEST = DOMAIN_TEST, PART_TRUTH, PART_COUNT } Part;

#define KIND_NAMES "gaussian|missingness"
#define FORMAT_NAMES "h5|csv|parquet"
static const char *const part_names[] = {"train", "test", "truth"};

typedef struct {
    Kind kind;
    const char *out;
    Format format;
    int64_t rows[2], width;
    double shift; // NaN until it is given or settled
    bool with_target;
} Arguments;

#define AT(field) offsetof(Arguments, field)

static const Option options[] = {
    {"kind", OPTION_CHOICE, AT(kind), KIND_NAMES,
     .help = "gaussian: a shift with known weights. missingness: a feature that goes missing and "
             "drifts",
     .required = true, .is_operand = true},
    {"out", OPTION_TEXT, AT(out), "DIR",
     .help = "The folder for the train, test and truth files; made if absent", .required = true},
    {"format", OPTION_CHOICE, AT(format), FORMAT_NAMES,
     .help = "The files' format (default h5, in float32)"},
    {"train-rows", OPTION_INTEGER, AT(rows[DOMAIN_TRAIN]), "N", .help = "Default 5000", .min = 1,
     .max = 1e12},
    {"test-rows", OPTION_INTEGER, AT(rows[DOMAIN_TEST]), "N", .help = "Default 5000", .min = 1,
     .max = 1e12},
    {"width", OPTION_INTEGER, AT(width), "N",
     .help = "Feature columns (default 8 for gaussian, 2 for missingness)", .min = 1,
     .max = TABLE_MAX_COLUMNS - 1},
    {"shift", OPTION_REAL, AT(shift), "S",
     .help = "gaussian: the distance between the means, in standard deviations (default 1)",
     .max = 10},
    {"with-target", OPTION_FLAG, AT(with_target), NULL,
     .help = "gaussian: add a column y, on which weighting improves a linear model"},
    {0}};

static void set_defaults(void *arguments) {
    *(Arguments *)arguments = (Arguments){.rows = {5000, 5000}, .shift = NAN};
}

typedef struct {
    Arguments arguments;
    Recipe recipe;
    ExactSum golden_squared_error;
    double golden_mse, expected_ess; // of missingness, and of gaussian
    TablePlan plans[PART_COUNT];
    Arena arena;
} Generation;

static void make_rows(Generation *generation, Part part, RowRange rows, void *chunk) {
    const Recipe *recipe = &generation->recipe;
    const bool is_gaussian = generation->arguments.kind == KIND_GAUSSIAN;
    const int columns = recipe->width + recipe->has_target;
    double *truth = chunk, target = 0;
    for (int64_t i = 0, row = rows.first; i < rows.count; i++, row++) {
        if (part != PART_TRUTH) {
            (is_gaussian ? gaussian_row : missingness_row)(recipe, (Domain)part, row,
                                                           (float *)chunk + i * columns);
        } else if (is_gaussian) {
            truth[i] = gaussian_weight(recipe, row);
        } else {
            truth[i] = missingness_golden(recipe, row, &target);
            exact_sum_add(&generation->golden_squared_error, square(truth[i] - target));
        }
    }
}

static Status write_part(Job *job, Generation *generation, Part part, OutputSet *files) {
    TablePlan *plan = &generation->plans[part];
    plan->set = files;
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
        make_rows(generation, part, rows, chunk);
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

static Status plan_files(const Run *run, const Arguments *arguments, Generation *generation) {
    static const OutputColumn truths[] = {
        {.name = "weight", .type = CELL_DOUBLE, .dataset = "weights"},
        {.name = "prediction", .type = CELL_DOUBLE}};
    const Comm comm = run->job.comm;
    const Recipe *recipe = &generation->recipe;
    TablePlan *plans = generation->plans;
    Arena *arena = &generation->arena;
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
        const Domain truth_domain = arguments->kind == KIND_GAUSSIAN ? DOMAIN_TRAIN : DOMAIN_TEST;
        plans[part] = (TablePlan){
            .path = arena_printf(arena, "%s%s%s.%s", arguments->out, slash, part_names[part],
                                 text_choice(FORMAT_NAMES, arguments->format).text),
            .provenance = run->provenance,
            .total_rows = arguments->rows[is_truth ? truth_domain : (Domain)part],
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

static Status settle(Run *run, Arguments *arguments) {
    const bool is_gaussian = arguments->kind == KIND_GAUSSIAN;
    if (arguments->width == 0)
        arguments->width = is_gaussian ? DEFAULT_GAUSSIAN_WIDTH : MIN_MISSINGNESS_WIDTH;
    if (!is_gaussian && arguments->width < MIN_MISSINGNESS_WIDTH)
        return REFUSE("missingness data has two features or more; raise --width");
    if (!is_gaussian && !isnan(arguments->shift))
        return REFUSE("--shift applies to gaussian data only; leave it out");
    if (isnan(arguments->shift))
        arguments->shift = 1;
    arguments->with_target |= !is_gaussian;
    json_t *settings =
        json_pack("{s:s, s:I, s:I}", "kind", text_choice(KIND_NAMES, arguments->kind).text, "width",
                  (json_int_t)arguments->width, "seed", (json_int_t)run->seed);
    if (is_gaussian)
        json_object_set_new(settings, "shift", json_real(arguments->shift));
    return run_settle(run, settings, NULL);
}

static Status compute(Run *run, void *state) {
    Generation *generation = state;
    Arguments *arguments = &generation->arguments;
    const int64_t *rows = arguments->rows;
    TRY(settle(run, arguments));
    generation->recipe = recipe_make(run->seed, (int)arguments->width, arguments->with_target,
                                     arguments->shift, rows[DOMAIN_TRAIN]);
    TRY(plan_files(run, arguments, generation));
    SCOPED(output_set_discard) OutputSet files = {0};
    for (Part part = 0; part < PART_COUNT; part++)
        TRY(write_part(&run->job, generation, part, &files));
    TRY(output_set_commit(run->job.comm, &files));
    if (arguments->kind == KIND_GAUSSIAN) {
        generation->expected_ess =
            gaussian_effective_fraction(&generation->recipe) * (double)rows[DOMAIN_TRAIN];
    } else {
        comm_sum_exact(run->job.comm, &generation->golden_squared_error, 1);
        generation->golden_mse =
            exact_sum_value(&generation->golden_squared_error) / (double)rows[DOMAIN_TEST];
    }
    return STATUS_OK;
}

static void release(void *state) {
    arena_release(&((Generation *)state)->arena);
}

static json_t *to_json(const Run *run, const void *state) {
    (void)run;
    const Generation *generation = state;
    const TablePlan *plans = generation->plans;
    const bool is_gaussian = generation->arguments.kind == KIND_GAUSSIAN;
    return json_pack(
        "{s:o, s:o, s:o, s:I, s:I, s:s?, s:o}", "train", json_text(plans[PART_TRAIN].path), "test",
        json_text(plans[PART_TEST].path), "truth", json_text(plans[PART_TRUTH].path), "n_train",
        (json_int_t)plans[PART_TRAIN].total_rows, "n_test", (json_int_t)plans[PART_TEST].total_rows,
        "target", generation->recipe.has_target ? "y" : NULL,
        is_gaussian ? "expected_ess" : "golden_mse",
        json_number(is_gaussian ? generation->expected_ess : generation->golden_mse));
}

static void print(const void *state) {
    const Generation *generation = state;
    const TablePlan *plans = generation->plans;
    const int width = generation->recipe.width;
    for (Part part = 0; part < PART_TRUTH; part++)
        printf("%s: %s rows of %d feature%s%s\n", plans[part].path,
               text_count(plans[part].total_rows).text, width, width == 1 ? "" : "s",
               generation->recipe.has_target ? " and the target y" : "");
    printf("%s: ", plans[PART_TRUTH].path);
    if (generation->arguments.kind == KIND_GAUSSIAN)
        printf("the true weights, with an effective sample size near %s\n",
               text_count(llround(fmax(generation->expected_ess, 1))).text);
    else
        printf("the golden model's test predictions, with an MSE of %.3f\n",
               generation->golden_mse);
}

const Command generate_command = {
    .name = "generate",
    .purpose = "Make shifted tables whose right answer is known",
    .usage = "gaussian|missingness --out DIR [OPTIONS]",
    .example = "mmd_dist generate gaussian --train-rows 100000 --width 16 --out data",
    .groups = (const OptionGroup[]){{.title = "Data", .options = options}, {0}},
    .takes = TAKES_SEED,
    .set_defaults = set_defaults,
    .is_program_only = true,
    .size = sizeof(Generation),
    .compute = compute,
    .to_json = to_json,
    .print = print,
    .release = release,
};
