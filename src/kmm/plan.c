// From options to a plan: the defaults, and the combinations that make no sense.
#include "kmm/methods.h"

#include "store/json.h"

enum { LARGEST_AUTO_EXACT = 20000 };

KmmOptions kmm_default_options(void) {
    return (KmmOptions){.kernel = KMM_KERNEL_UNSET,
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

// The first option that the learned kernel cannot follow, or NULL.
static const char *gaussian_only_flag(const KmmOptions *options) {
    return options->method == KMM_LANDMARK    ? "--method landmark"
           : options->method == KMM_ENS       ? "--method ens"
           : options->method == KMM_ENS_TRAIN ? "--method ens-train"
           : options->preset == PRESET_PAPER  ? "--preset paper"
           : options->solver == SOLVER_IPM    ? "--solver ipm"
           : options->compress == COMPRESS_ON ? "--compress on"
           : options->landmarks               ? "--landmarks"
           : !isnan(options->ridge)           ? "--ridge"
           : !isnan(options->epsilon)         ? "--epsilon"
                                              : NULL;
}

// Beside --kernel learned, --sigma is no contradiction: it is that of the kernel's Gaussian term.
static const char *flag_implying_gaussian(const KmmOptions *options) {
    const char *flag = gaussian_only_flag(options);
    return flag ? flag : options->bandwidths.count > 0 ? "--sigma" : NULL;
}

bool kmm_asks_for_kernel(const KmmOptions *options) {
    return options->kernel != KMM_KERNEL_UNSET || options->method != KMM_AUTO ||
           flag_implying_gaussian(options) || asks_for_samples(options) || options->max_steps ||
           !isnan(options->tolerance);
}

bool kmm_gives_model(const KmmPlan *plan) {
    return weighting_method_find(plan->method, plan->kernel)->model != NULL;
}

static Status check_kernel(const KmmOptions *options, const char *gaussian_reason) {
    if (options->kernel == KMM_LEARNED && gaussian_only_flag(options))
        return REFUSE("%s belongs to the Gaussian kernel; drop it, or use --kernel gaussian",
                      gaussian_only_flag(options));
    if (options->kernel == KMM_GAUSSIAN && options->min_ess > 0)
        return REFUSE("--min-ess needs --kernel learned, and %s asks for the Gaussian; keep one",
                      gaussian_reason ? gaussian_reason : "--kernel gaussian");
    return STATUS_OK;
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
        {options->min_ess > 0, ACCEPTS_MIN_ESS, "--min-ess", "exact"},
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

Status kmm_plan(const KmmOptions *options, int64_t n_train, int64_t n_test, KmmWidth width,
                KmmPlan *plan) {
    KmmOptions settled = *options;
    const char *gaussian_reason = NULL;
    if (settled.kernel == KMM_KERNEL_UNSET) {
        gaussian_reason = flag_implying_gaussian(options);
        settled.kernel = gaussian_reason ? KMM_GAUSSIAN : KMM_LEARNED;
    }
    options = &settled;
    TRY(check_kernel(options, gaussian_reason));
    const WeightingMethod *method =
        weighting_method_find(choose_method(options, n_train), options->kernel);
    TRY(check_accepted(options, method));
    TRY(check_sizes(options, n_train, n_test));
    const bool is_paper = options->preset == PRESET_PAPER;
    *plan = (KmmPlan){
        .method = method->name,
        .kernel = method->kernel,
        .gaussian_reason = gaussian_reason,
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
        .width = width.features,
        .level_features = width.level_features,
        .min_ess = options->min_ess,
    };
    return method->plan(options, plan);
}

json_t *kmm_plan_to_json(const KmmPlan *plan) {
    const double size = (double)plan->sample_size;
    const KmmLimits limits = kmm_limits(plan, plan->sample_size);
    const double epsilon = isnan(plan->epsilon) ? limits.max_sum / size - 1 : plan->epsilon;
    const unsigned accepts = weighting_method_find(plan->method, plan->kernel)->accepts;
    const bool is_gaussian = plan->kernel == KMM_GAUSSIAN;
    const struct {
        const char *key;
        bool applies;
        json_t *value;
    } rows[] = {
        {"method", true, json_text(kmm_method_name(plan->method).text)},
        {"kernel", true, json_text(text_choice(KMM_KERNEL_NAMES, plan->kernel).text)},
        {"solver", accepts & ACCEPTS_IPM,
         json_text(text_choice(KMM_SOLVER_NAMES, plan->solver).text)},
        {"preset", is_gaussian, json_text(text_choice(KMM_PRESET_NAMES, plan->preset).text)},
        {"sigma", true, json_numbers(plan->bandwidths.sigma, plan->bandwidths.count)},
        {"ridge", is_gaussian, json_number(plan->ridge)},
        {"bound", true, json_number(plan->bound)},
        {"epsilon", is_gaussian, json_number(epsilon)},
        {"min_ess", accepts & ACCEPTS_MIN_ESS, json_number(plan->min_ess)},
        {"tol", true, json_number(limits.tolerance / size)},
        {"sample_size", accepts & ACCEPTS_SAMPLE_SIZE, json_integer(plan->sample_size)},
        {"samples", kmm_draws_samples(plan->method), json_integer(plan->samples)},
        {"shards", accepts & ACCEPTS_SHARDS, json_integer(plan->shards)},
        {"compress", accepts & ACCEPTS_COMPRESSION, json_boolean(plan->compress)},
        {"landmarks", plan->landmarks > 0, json_integer(plan->landmarks)},
        {"max_steps", plan->max_steps > 0, json_integer(plan->max_steps)},
        {"seed", true, json_integer((json_int_t)plan->seed)},
    };
    json_t *settings = json_object();
    for (int i = 0; i < LENGTH_OF(rows); i++) {
        SCOPED_JSON *value = rows[i].value;
        if (json_object_set(settings, rows[i].key, rows[i].applies ? value : json_null()) != 0)
            json_release(&settings);
    }
    return settings;
}
