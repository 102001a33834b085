// --margins: raking the training rows to known shares and means. A margin is met among the rows
// that have a value in its column.
#include "commands/kmm/kmm.h"

#include "comm/matrix.h"
#include "commands/kmm/margin_file.h"
#include "commands/shared/cluster_column.h"
#include "commands/shared/clusters.h"
#include "judge/study_verdict.h"
#include "kmm/raking/raking.h"
#include "stats/moments.h"

#include <stdio.h>
#include <string.h>

// A total that is this near to 100 was meant to be that.
static const double NEARLY_PERCENTAGES = 15;

// Margins that overlap, such as regions and their states, may disagree this much by rounding.
static const double ROUNDING_GAP = 0.005;

// Where a margin is read from. `code` is that of its level, or -1 for a mean.
typedef struct {
    int column, code;
} MarginSource;

// The margins as features of the training rows.
typedef struct {
    Margins margins;
    RowMatrix rows; // a feature for each margin; NaN where the column is missing
    const Encoder *encoder;
    MarginSource *sources;    // [rows.width]
    double *targets;          // [rows.width]
    double *offsets, *scales; // [rows.width] a margin's own unit is offset + scale × feature
    double population;        // if the margins are counts; otherwise 0
} MarginProblem;

static bool has_name(Names list, const char *name) {
    for (int i = 0; i < list.count; i++)
        if (list.names[i] == name)
            return true;
    return false;
}

// A column with levels in the file is a category, even if it holds numbers.
static Status encode_columns(Job *job, InputArguments arguments, const MarginFile *file,
                             Inputs *inputs) {
    SCOPED_ARENA(scratch);
    Names all = {0, ARENA_ARRAY(&scratch, const char *, file->count)};
    Names categories = {0, ARENA_ARRAY(&scratch, const char *, file->count)};
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    for (const MarginLine *line = file->lines; line < file->lines + file->count; line++) {
        const bool is_new = !has_name(all, line->column);
        if (!is_new && !(line->level && has_name(categories, line->column)))
            return REFUSE("%s gives '%s' a mean and another margin; a line with no level is a "
                          "mean, so if a level is spelled like a missing cell, such as NA, list it "
                          "in --not-na; otherwise keep its mean or its levels",
                          file->path, line->column);
        if (is_new)
            all.names[all.count++] = line->column;
        if (is_new && line->level)
            categories.names[categories.count++] = line->column;
    }
    arguments.columns = all;
    arguments.categorical = categories;
    arguments.needs_true_means = true;
    arguments.max_levels = TABLE_MAX_LEVELS;
    TRY(inputs_encode(job, &arguments, ENCODE_FOR_KERNEL, inputs));
    if (inputs->encoder.source_count < all.count)
        return REFUSE("%s has a margin for the column in --target, --id or --train-weights, which "
                      "is never a feature; take it out of one",
                      file->path);
    return STATUS_OK;
}

static const MarginLine *first_line(const MarginFile *file, const SourceColumn *source) {
    const MarginLine *line = file->lines;
    while (strcmp(line->column, source->name) != 0)
        line++;
    return line;
}

// A category's or a boolean's level, or the number as --scale defines it. NaN is missing.
static double margin_cell(const SourceColumn *source, float cell) {
    if (source->type == COLUMN_TEXT)
        return cell;
    const double value = number_of_cell(&source->number, cell);
    return source->type == COLUMN_BOOLEAN
               ? rint(value)
               : (value - source->literal.centre) / source->literal.scale;
}

static Status describe_category(Comm comm, Inputs *inputs, const SourceColumn *source,
                                CategoryMargin *category) {
    static const char *booleans[] = {"false", "true"};
    const bool is_boolean = source->type == COLUMN_BOOLEAN;
    const Names levels = is_boolean ? (Names){2, booleans} : source->levels;
    double *held = ARENA_ARRAY(&inputs->arena, double, levels.count);
    *category = (CategoryMargin){.column = source->name,
                                 .levels = levels,
                                 .held = held,
                                 .shares = ARENA_ARRAY(&inputs->arena, double, levels.count)};
    TRY(comm_agree(comm, arena_status(&inputs->arena)));
    const RowMatrix *cells = &inputs->frames[0].cells;
    for (int64_t i = 0; i < cells->rows.count; i++) {
        const double code =
            margin_cell(source, matrix_rows(cells, i, 1)[source - inputs->encoder.sources]);
        if (!isnan(code))
            held[(int)code] += row_weight(cells, i);
    }
    comm_reduce_all(comm, held, levels.count, MPI_DOUBLE, MPI_SUM);
    return STATUS_OK;
}

static void map_margins(const void *context, const void *in, int64_t count, void *out) {
    const MarginProblem *problem = context;
    const float *cells = in;
    float *feature = out;
    for (int64_t i = 0; i < count; i++, cells += problem->encoder->source_count) {
        for (const MarginSource *s = problem->sources; s < problem->sources + problem->rows.width;
             s++) {
            const double cell =
                margin_cell(&problem->encoder->sources[s->column], cells[s->column]);
            *feature++ = (float)(s->code >= 0 && !isnan(cell) ? cell == s->code : cell);
        }
    }
}

static void add_margin(const Inputs *inputs, const SourceColumn *source, Margin margin, int code,
                       MarginProblem *problem) {
    const int k = problem->margins.count++;
    const bool is_scaled = code < 0 && source->type != COLUMN_BOOLEAN;
    problem->margins.of[k] = margin;
    problem->offsets[k] = is_scaled ? source->origin + source->literal.centre : 0;
    problem->scales[k] = is_scaled ? source->literal.scale : 1;
    problem->targets[k] = (margin.target - problem->offsets[k]) / problem->scales[k];
    problem->sources[k] = (MarginSource){(int)(source - inputs->encoder.sources), code};
}

static Status lay_out(Comm comm, const MarginFile *file, const CategoryMargin *categories,
                      int width, Inputs *inputs, MarginProblem *problem) {
    Arena *arena = &inputs->arena;
    *problem = (MarginProblem){
        .margins = {.path = file->path, .of = ARENA_ARRAY(arena, Margin, width)},
        .rows = matrix_view(&inputs->frames[0].cells, width, map_margins, problem, arena),
        .encoder = &inputs->encoder,
        .sources = ARENA_ARRAY(arena, MarginSource, width),
        .targets = ARENA_ARRAY(arena, double, width),
        .offsets = ARENA_ARRAY(arena, double, width),
        .scales = ARENA_ARRAY(arena, double, width)};
    TRY(comm_agree(comm, arena_status(arena)));
    for (int s = 0; s < inputs->encoder.source_count; s++) {
        const SourceColumn *source = &inputs->encoder.sources[s];
        const MarginLine *line = first_line(file, source);
        const CategoryMargin *category = line->level ? categories++ : NULL;
        if (!category)
            add_margin(inputs, source, (Margin){.column = source->name, .target = line->value}, -1,
                       problem);
        for (int code = 0; category && code < category->levels.count; code++) {
            const Margin margin = {.column = source->name,
                                   .level = category->levels.names[code],
                                   .target = category->shares[code]};
            if (!isnan(margin.target))
                add_margin(inputs, source, margin, code, problem);
        }
    }
    return STATUS_OK;
}

static void note_missing_cells(const Job *job, const Encoder *encoder) {
    const SourceColumn *first = NULL;
    int count = 0;
    for (int s = 0; s < encoder->source_count; s++)
        if (encoder->sources[s].has_missing && count++ == 0)
            first = &encoder->sources[s];
    if (first)
        job_note(job,
                 "column '%s'%s has missing cells, so its margin is met among the rows that have a "
                 "value",
                 first->name, count > 1 ? ", among others," : "");
}

// Reads the file, and encodes the columns of inputs->train that it names.
static Status margins_load(Job *job, const InputArguments *arguments, const char *path,
                           Inputs *inputs, MarginProblem *problem) {
    MarginFile file;
    TRY(margin_file_read(job, arguments, path, &inputs->train, &inputs->arena, &file));
    TRY(encode_columns(job, *arguments, &file, inputs));
    const Encoder *encoder = &inputs->encoder;
    CategoryMargin *categories = ARENA_ARRAY(&inputs->arena, CategoryMargin, encoder->source_count);
    TRY(comm_agree(job->comm, arena_status(&inputs->arena)));
    int count = 0;
    for (int s = 0; s < encoder->source_count; s++) {
        const SourceColumn *source = &encoder->sources[s];
        if (first_line(&file, source)->level)
            TRY(describe_category(job->comm, inputs, source, &categories[count++]));
        else if (source->type == COLUMN_TEXT)
            return REFUSE("%s gives '%s' a mean, as its line has no level, but that column holds "
                          "text; name a level (see --not-na), or list the column's words in --na",
                          path, source->name);
    }
    TRY(comm_agree(job->comm, margin_shares_find(&file, categories, count)));
    int width = encoder->source_count - count;
    for (const CategoryMargin *category = categories; category < categories + count; category++)
        for (int code = 0; code < category->levels.count; code++)
            width += !isnan(category->shares[code]);
    note_missing_cells(job, encoder);
    TRY(lay_out(job->comm, &file, categories, width, inputs, problem));
    problem->population = margins_population(categories, count);
    // A population is no smaller than its sample.
    if (problem->population < (double)inputs->train.rows.total) {
        if (fabs(problem->population - 100) <= NEARLY_PERCENTAGES)
            job_warn(job,
                     "the margins in %s add up to %.10g, which is too few for counts and too far "
                     "from 100 for percentages; they are scaled to add up, so check for a mistake",
                     path, problem->population);
        problem->population = 0;
    }
    return STATUS_OK;
}

static double in_own_unit(const MarginProblem *problem, int k, double feature) {
    return problem->offsets[k] + problem->scales[k] * feature;
}

static Status check_reachable(const MarginProblem *problem, int k, FeatureMoments moments) {
    const Margin *margin = &problem->margins.of[k];
    const double target = problem->targets[k], slack = RAKED_GAP * fmax(moments.deviation, 1);
    if (isnan(moments.mean))
        return REFUSE("%s gives '%s' a mean, but no training row has a value there",
                      problem->margins.path, margin->column);
    if (target < moments.min - slack || target > moments.max + slack)
        return REFUSE("%s gives '%s' the mean %g, but its training rows run from %g to %g, so no "
                      "weights can reach that; check its unit, and that it is no total",
                      problem->margins.path, margin->column, margin->target,
                      in_own_unit(problem, k, moments.min), in_own_unit(problem, k, moments.max));
    return STATUS_OK;
}

static Status refuse_conflict(const Margins *margins, double bound) {
    enum { MAX_NAMED = 6 };
    char list[MAX_NAMED * 72] = "";
    const double largest = margins_furthest(margins)->gap;
    const char *last = NULL;
    for (int k = 0, named = 0; k < margins->count && named < MAX_NAMED; k++) {
        if (margins->of[k].gap < largest / 5 || margins->of[k].column == last)
            continue;
        last = margins->of[k].column;
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s'%.64s'", named++ ? ", " : "",
                 last);
    }
    return REFUSE("no weights within --bound %g meet the margins of %s in %s: they contradict each "
                  "other or the training rows; correct them, merge levels, or give --min-ess to "
                  "come as near as that allows",
                  bound, list, margins->path);
}

// Fills this rank's weights and the margins' figures. Refuses margins that no weights can meet.
static Status margins_rake(Job *job, const KmmOptions *options, MarginProblem *problem,
                           double *weights) {
    const RowMatrix *rows = &problem->rows;
    Margins *margins = &problem->margins;
    job_phase(job, "raking");
    SCOPED_ARENA(scratch);
    FeatureMoments *moments = ARENA_ARRAY(&scratch, FeatureMoments, rows->width);
    RakingOutcome outcome = {.gaps = ARENA_ARRAY(&scratch, double, rows->width)};
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    TRY(feature_moments(job->comm, rows, rows->weights, moments));
    for (int k = 0; k < rows->width; k++) {
        TRY(check_reachable(problem, k, moments[k]));
        margins->of[k].unweighted = in_own_unit(problem, k, moments[k].mean);
        margins->of[k].deviation = problem->scales[k] * moments[k].deviation;
    }
    const Raking raking = {.rows = rows,
                           .targets = problem->targets,
                           .bound = options->bound,
                           .min_effective_rows = options->min_ess * (double)rows->rows.total};
    TRY(rake(job, &raking, weights, &outcome));
    TRY(feature_moments(job->comm, rows, weights, moments));
    for (int k = 0; k < rows->width; k++) {
        margins->of[k].weighted = in_own_unit(problem, k, moments[k].mean);
        margins->of[k].gap = fabs(outcome.gaps[k]) > RAKED_GAP ? fabs(outcome.gaps[k]) : 0;
    }
    margins->is_regularised = outcome.is_regularised;
    const bool may_miss = options->min_ess > 0 || margins_furthest(margins)->gap <= ROUNDING_GAP;
    return may_miss ? STATUS_OK : refuse_conflict(margins, options->bound);
}

// Those that are named, or that --id evidently names. A few columns with margins show no others.
static Status find_clusters(Run *run, KmmResult *result) {
    const KmmArguments *arguments = &result->arguments;
    Inputs *inputs = &result->inputs;
    Job *job = &run->job;
    TRY(inputs_read_clusters(job, &arguments->inputs, inputs));
    TRY(study_nest_clusters(job, &arguments->estimate, inputs));
    TRY(cluster_column_find(job, &arguments->inputs, run->seed, inputs, inputs));
    TRY(keys_find(job, &arguments->inputs, run->seed, &result->outcomes, &result->treatment, inputs,
                  &result->keys));
    TRY(inputs_settle_clusters(job, &arguments->inputs, run->seed, inputs));
    keys_settle(job, inputs, &result->keys);
    return STATUS_OK;
}

static Status settle_margins(Run *run, const KmmArguments *arguments) {
    json_t *settings = json_pack("{s:s, s:f, s:f}", "method", "raking", "bound",
                                 arguments->kmm.bound, "min_ess", arguments->kmm.min_ess);
    kmm_add_settings(arguments, settings);
    return run_settle(run, settings, NULL);
}

// Eight steps are usual, each with a Hessian and a pass at about twenty operations a cell.
static void forecast_margins(Run *run, const RowMatrix *rows) {
    const double own_rows = (double)rows->rows.total / (double)run->planned_ranks;
    const double operations = 8 * own_rows * (square(rows->width) + 100.0 * rows->width + 400);
    const Phase phase = {.name = "raking", .seconds = operations * 5e-11};
    run_forecast(run, raking_bytes(own_rows, rows->width), &phase, 1);
}

Status kmm_run_margins(Run *run, KmmResult *result) {
    const KmmArguments *arguments = &result->arguments;
    Job *job = &run->job;
    Inputs *inputs = &result->inputs;
    MarginProblem problem;
    // Here an outcome may have a margin, so it is set aside only while the table is opened.
    InputArguments named;
    TRY(kmm_open(job, result, &named));
    TRY(margins_load(job, &arguments->inputs, arguments->margins, inputs, &problem));
    TRY(find_clusters(run, result));
    problem.rows.clusters = inputs->frames[0].cells.clusters;
    problem.rows.design_effect = inputs->frames[0].cells.design_effect;
    inputs->margins = arguments->margins;
    TRY(settle_margins(run, arguments));
    if (run->dry_run) {
        forecast_margins(run, &problem.rows);
        study_forecast(run, &arguments->estimate, inputs, &result->outcomes, 1);
        return STATUS_OK;
    }
    result->weights = result->fitted.values =
        ARENA_ARRAY(&inputs->arena, double, problem.rows.rows.count);
    TRY(comm_agree(job->comm, arena_status(&inputs->arena)));
    TRY(margins_rake(job, &arguments->kmm, &problem, result->weights));
    result->margins = problem.margins;
    result->judged = (EncodedPair){.encoder = &inputs->encoder, .train = &inputs->frames[0].cells};
    result->weighing.plan =
        (KmmPlan){.bound = arguments->kmm.bound, .n_train = inputs->train.rows.total};
    result->diagnosis = (Diagnosis){
        .train_rows = effective_rows(job->comm, &problem.rows) / design_effect_of(&problem.rows),
        .weights = weights_summarise(job->comm, &problem.rows, result->weights,
                                     result->weighing.plan.bound)};
    if (result->keys.of_draws.name)
        problem.rows.clusters = result->keys.of_draws.hashes[0];
    const Study study = {.outcomes = &result->outcomes,
                         .arm_count = 1,
                         .arms = {{.rows = &problem.rows,
                                   .cells = result->outcomes.cells,
                                   .weights = result->weights}},
                         .known_means = problem.targets,
                         .meets_known_means = margins_furthest(&problem.margins)->gap == 0,
                         .options = &arguments->estimate,
                         .population = problem.population,
                         .seed = run->seed};
    if (result->outcomes.count > 0)
        TRY(estimates_compute(job, &study, &inputs->arena, &result->estimates));
    warn_about_estimates(job, &result->estimates);
    run->verdict =
        verdict_of_margins(&result->margins, &result->diagnosis, run_grave_warnings(run));
    check_estimates(&result->estimates, false, &run->verdict);
    return STATUS_OK;
}
