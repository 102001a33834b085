// From options to a plan: the defaults, and the combinations that make no sense.
#include "kmm/methods.h"

#include "store/json.h"

enum { LARGEST_AUTO_EXACT = 20000 };

KmmOptions kmm_default_options(void) {
    return (KmmOptions){.kernel = KMM_KERNEL_UNSET,
                        .solver = SOLVER_UNSET,
                        .preset = PRESET_UNSET,
                        .compress = COMPRESS_UNSET,
                        .ridge = NAN,
                        .bound = 1000,
                        .epsilon = NAN,
                        .tolerance = NAN,
                        .eta = NAN};
}

static bool asks_for_samples(const KmmOptions *options) {
    return options->sample_size || options->samples || options->shards || !isnan(options->eta) ||
           options->compress == COMPRESS_ON;
}

KmmKernel kmm_kernel_of(const KmmOptions *options) {
    if (options->kernel != KMM_KERNEL_UNSET)
        return options->kernel;
    const bool is_gaussian =
        options->method != KMM_AUTO || options->has_sigma || options->bandwidths.count > 0 ||
        !isnan(options->ridge) || !isnan(options->epsilon) || options->preset != PRESET_UNSET ||
        options->solver != SOLVER_UNSET || options->compress != COMPRESS_UNSET ||
        options->landmarks || asks_for_samples(options);
    return is_gaussian ? KMM_GAUSSIAN : KMM_LEARNED;
}

bool kmm_gives_model(const KmmPlan *plan) {
    return weighting_method_find(plan->method, plan->kernel)->model != NULL;
}

static KmmOptions without_unset_choices(KmmOptions options) {
    options.kernel = kmm_kernel_of(&options);
    options.solver = options.solver == SOLVER_UNSET ? SOLVER_AUTO : options.solver;
    options.preset = options.preset == PRESET_UNSET ? PRESET_DEFAULT : options.preset;
    options.compress = options.compress == COMPRESS_UNSET ? COMPRESS_AUTO : options.compress;
    return options;
}

static Status check_fits_learned_kernel(const KmmOptions *options, const WeightingMethod *method) {
    if (!method)
        return REFUSE("--method %s needs the Gaussian kernel; with --kernel learned, use exact, "
                      "vfkmm or evfkmm",
                      kmm_method_name(options->method).text);
    const char *flag = !isnan(options->ridge)             ? "--ridge"
                       : !isnan(options->epsilon)         ? "--epsilon"
                       : options->preset == PRESET_PAPER  ? "--preset paper"
                       : options->solver == SOLVER_IPM    ? "--solver ipm"
                       : options->compress == COMPRESS_ON ? "--compress on"
                       : options->landmarks               ? "--landmarks"
                                                          : NULL;
    return flag ? REFUSE("%s belongs to the Gaussian kernel; drop it, or use --kernel gaussian",
                         flag)
                : STATUS_OK;
}

static KmmMethod choose_method(const KmmOptions *options, int64_t n_train) {
    if (options->method != KMM_AUTO)
        return options->method;
    const bool suits_exact = options->kernel == KMM_LEARNED || n_train <= LARGEST_AUTO_EXACT;
    if (options->solver == SOLVER_IPM || (suits_exact && !asks_for_samples(options)))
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
        {options->min_ess > 0, ACCEPTS_MIN_ESS, "--min-ess", "exact --kernel learned"},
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
    const KmmOptions settled = without_unset_choices(*options);
    options = &settled;
    const WeightingMethod *method =
        weighting_method_find(choose_method(options, n_train), options->kernel);
    if (options->kernel == KMM_LEARNED)
        TRY(check_fits_learned_kernel(options, method));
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
        .min_ess = options->min_ess,
    };
    return method->plan(options, plan);
}

json_t *kmm_plan_to_json(const KmmPlan *plan) {
    const double size = (double)plan->sample_size;
    const KmmLimits limits = kmm_limits(plan, plan->sample_size);
    const double epsilon = isnan(plan->epsilon) ? limits.max_sum / size - 1 : plan->epsilon;
    json_t *settings =
        json_pack("{s:s, s:s, s:s, s:o, s:f, s:f, s:f, s:f, s:I, s:I, s:I, s:b, s:I, s:I, s:I}",
                  "method", kmm_method_name(plan->method).text, "solver",
                  text_choice(KMM_SOLVER_NAMES, plan->solver).text, "preset",
                  text_choice(KMM_PRESET_NAMES, plan->preset).text, "sigma",
                  json_numbers(plan->bandwidths.sigma, plan->bandwidths.count), "ridge",
                  plan->ridge, "bound", plan->bound, "epsilon", epsilon, "tol",
                  limits.tolerance / size, "sample_size", (json_int_t)plan->sample_size, "samples",
                  (json_int_t)plan->samples, "shards", (json_int_t)plan->shards, "compress",
                  plan->compress, "landmarks", (json_int_t)plan->landmarks, "max_steps",
                  (json_int_t)plan->max_steps, "seed", (json_int_t)plan->seed);
    // Settings that name no kernel, as in older files, are the Gaussian's.
    if (plan->kernel == KMM_LEARNED)
        json_object_update_new(
            settings, json_pack("{s:s, s:f}", "kernel", "learned", "min_ess", plan->min_ess));
    return settings;
}
