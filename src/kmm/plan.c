// From options to a plan: the defaults, and the combinations that make no sense.
#include "kmm/methods.h"

#include "store/json.h"

enum { LARGEST_AUTO_EXACT = 20000 };

KmmOptions kmm_default_options(void) {
    return (KmmOptions){.ridge = NAN, .bound = 1000, .epsilon = NAN, .tolerance = NAN, .eta = NAN};
}

static KmmMethod choose_method(const KmmOptions *options, int64_t n_train) {
    if (options->method != KMM_AUTO)
        return options->method;
    const bool asks_for_samples = options->sample_size || options->samples || options->shards ||
                                  !isnan(options->eta) || options->compress == COMPRESS_ON;
    if (options->solver == SOLVER_IPM || (n_train <= LARGEST_AUTO_EXACT && !asks_for_samples))
        return KMM_EXACT;
    return KMM_EVFKMM;
}

static Status check_accepted(const KmmOptions *options, const WeightingMethod *method) {
    // The paper's shards are as large as its samples.
    const unsigned sizes =
        ACCEPTS_SAMPLE_SIZE | (options->preset == PRESET_PAPER ? ACCEPTS_SHARDS : 0);
    const struct {
        bool is_given;
        unsigned needs;
        const char *flag, *methods;
    } checks[] = {
        {options->sample_size != 0, sizes, "--sample-size", "ens-train, vfkmm or evfkmm"},
        {options->samples != 0, ACCEPTS_SAMPLES, "--samples", "vfkmm or evfkmm"},
        {!isnan(options->eta), ACCEPTS_SAMPLES, "--eta", "vfkmm or evfkmm"},
        {options->shards != 0, ACCEPTS_SHARDS, "--shards", "ens or evfkmm"},
        {options->compress == COMPRESS_ON, ACCEPTS_COMPRESSION, "--compress on",
         "ens-train, vfkmm or evfkmm"},
        {options->landmarks != 0, ACCEPTS_LANDMARKS | ACCEPTS_COMPRESSION, "--landmarks",
         "landmark, or a sampled one"},
        {options->solver == SOLVER_IPM, ACCEPTS_IPM, "--solver ipm", "exact or ens"},
    };
    for (int i = 0; i < LENGTH_OF(checks); i++)
        if (checks[i].is_given && !(method->accepts & checks[i].needs))
            return REFUSE("%s does not apply to the method %s; drop it, or use --method %s",
                          checks[i].flag, kmm_method_name(method->name).text, checks[i].methods);
    if (options->landmarks && options->compress == COMPRESS_OFF &&
        method->accepts & ACCEPTS_COMPRESSION)
        return REFUSE("--landmarks asks for compression, which --compress off forbids; keep one");
    if (options->samples && !isnan(options->eta))
        return REFUSE("--samples and --eta both set the number of samples; keep one");
    return STATUS_OK;
}

static Status check_sizes(const KmmOptions *options, int64_t n_train, int64_t n_test) {
    if (n_train < 2 || n_test < 2)
        return REFUSE("the %s table has %s; Kernel Mean Matching needs at least 2",
                      n_train < 2 ? "training" : "test",
                      (n_train < 2 ? n_train : n_test) == 0 ? "no rows" : "only one row");
    if (options->shards > n_test)
        return REFUSE("--shards %s is more than the %s test rows", text_count(options->shards).text,
                      text_count(n_test).text);
    return STATUS_OK;
}

Status kmm_plan(const KmmOptions *options, int64_t n_train, int64_t n_test, int width,
                KmmPlan *plan) {
    const WeightingMethod *method =
        weighting_method_find(choose_method(options, n_train), KMM_GAUSSIAN);
    TRY(check_accepted(options, method));
    TRY(check_sizes(options, n_train, n_test));
    const bool is_paper = options->preset == PRESET_PAPER;
    *plan = (KmmPlan){
        .method = method->name,
        .kernel = method->kernel,
        .solver = options->solver == SOLVER_AUTO ? SOLVER_ITERATIVE : options->solver,
        .preset = options->preset,
        .bandwidths = options->bandwidths,
        .ridge = !isnan(options->ridge) ? options->ridge
                 : is_paper             ? 0
                                        : 1,
        .bound = options->bound,
        .epsilon = isnan(options->epsilon) && !is_paper ? 0 : options->epsilon,
        .tolerance = options->tolerance,
        .sample_size = n_train,
        .samples = 1,
        .shards = 1,
        .max_steps = options->max_steps,
        .seed = options->seed,
        .n_train = n_train,
        .n_test = n_test,
        .width = width,
    };
    return method->plan(options, plan);
}

json_t *kmm_plan_to_json(const KmmPlan *plan) {
    const double size = (double)plan->sample_size;
    const KmmLimits limits = kmm_limits(plan, plan->sample_size);
    const double epsilon = isnan(plan->epsilon) ? limits.max_sum / size - 1 : plan->epsilon;
    return json_pack("{s:s, s:s, s:s, s:o, s:f, s:f, s:f, s:f, s:I, s:I, s:I, s:b, s:I, s:I, s:I}",
                     "method", kmm_method_name(plan->method).text, "solver",
                     text_choice(KMM_SOLVER_NAMES, plan->solver).text, "preset",
                     text_choice(KMM_PRESET_NAMES, plan->preset).text, "sigma",
                     json_numbers(plan->bandwidths.sigma, plan->bandwidths.count), "ridge",
                     plan->ridge, "bound", plan->bound, "epsilon", epsilon, "tol",
                     limits.tolerance / size, "sample_size", (json_int_t)plan->sample_size,
                     "samples", (json_int_t)plan->samples, "shards", (json_int_t)plan->shards,
                     "compress", plan->compress, "landmarks", (json_int_t)plan->landmarks,
                     "max_steps", (json_int_t)plan->max_steps, "seed", (json_int_t)plan->seed);
}
