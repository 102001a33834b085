#include "kmm/option_table.h"

#include "kmm/kmm.h"
#include "mmd/landmarks.h"

#define AT(field) offsetof(KmmOptions, field)

const Option kmm_option_table[] = {
    {"method", OPTION_CHOICE, AT(method), KMM_METHOD_NAMES,
     .help =
         "auto (the default) is exact; it is evfkmm with an option of the samples, or under the "
         "Gaussian kernel above 20,000 training rows"},
    {"kernel", OPTION_CHOICE, AT(kernel), KMM_KERNEL_NAMES,
     .help =
         "learned (the default) is fitted to the two tables. gaussian is implied by what only it "
         "has: --sigma S, --ridge, --epsilon, --preset paper, --solver ipm, --compress on, "
         "--landmarks, and the methods ens, ens-train and landmark"},
    {"bound", OPTION_REAL, AT(bound), "B", .help = "The largest weight (default 1000)", ABOVE_ZERO,
     1e15},
    {"min-ess", OPTION_REAL, AT(min_ess), "SHARE",
     .help = "Give up balance until the effective rows are this share of the training rows. It "
             "needs the default method",
     .max = 1},
    {"ridge", OPTION_REAL, AT(ridge), "X",
     .help =
         "How strongly weights are pulled towards 1 (default 1; from 0.3 in a sample, by its size)",
     0, 1e12},
    {"epsilon", OPTION_REAL, AT(epsilon), "X",
     .help = "How far the mean weight may be from 1 (default 0)", 0, 1e6},
    {"preset", OPTION_CHOICE, AT(preset), KMM_PRESET_NAMES,
     .help =
         "paper: no ridge, epsilon = 1 - 1/sqrt(n), and test shards as large as the samples. Other "
         "options override it"},
    {"sample-size", OPTION_INTEGER, AT(sample_size), "M",
     .help = "Rows in a sample (default: half of the rows from 1600 to 16384, and sqrt(8192 rows) "
             "beyond; under the Gaussian kernel, 6 for each feature, from 1600 to 4800)",
     2, 1e6},
    {"samples", OPTION_INTEGER, AT(samples), "S", .help = "Bootstrap samples (default: from --eta)",
     1, 1e9},
    {"eta", OPTION_REAL, AT(eta), "X",
     .help = "The share of rows that no bootstrap sample draws; they go into extra samples "
             "(default 0.01)",
     ABOVE_ZERO, 1},
    {"shards", OPTION_INTEGER, AT(shards), "K",
     .help = "Random parts of the test table (default: 2 to 8, of at least 2000 rows)", 1, 1e6},
    {"landmarks", OPTION_INTEGER, AT(landmarks), "R",
     .help = "For the method landmark (default 512), or for each compressed shard (default 2048)",
     1, MAX_LANDMARKS},
    {"compress", OPTION_CHOICE, AT(compress), KMM_COMPRESS_NAMES,
     .help = "Project each test shard onto landmarks, for linear time. auto does so for the "
             "Gaussian evfkmm above 1e11 pairs of rows"},
    {"solver", OPTION_CHOICE, AT(solver), KMM_SOLVER_NAMES,
     .help = "ipm is the float64 interior-point reference, which stores the Gram matrix over all "
             "ranks"},
    {"tol", OPTION_REAL, AT(tolerance), "X",
     .help = "A solve stops when another step would change the log weights by less than this "
             "(default 1e-4 to 0.005); under the Gaussian kernel, at this KKT residual for each "
             "row (at most 1e-6)",
     ABOVE_ZERO, 1},
    {"max-steps", OPTION_INTEGER, AT(max_steps), "N",
     .help = "Steps after which a solve gives up (default 300 under the learned kernel)", 1},
    {0}};
