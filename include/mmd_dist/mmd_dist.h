/* libmmd_dist: Kernel Mean Matching and the Maximum Mean Discrepancy, across MPI ranks.
 *
 * Tables are row-major arrays of doubles. Each rank passes its own rows, any number including
 * none, and ranks hold consecutive parts of a table in rank order. NaN is a missing cell.
 * The caller initialises MPI. The library never prints, exits or aborts. */
#ifndef MMD_DIST_H
#define MMD_DIST_H

#include <mpi.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MMD_DIST_API __attribute__((visibility("default")))

/* A collective function returns the same status on every rank. */
typedef enum {
    MMD_DIST_OK = 0,
    MMD_DIST_FAILED = 1,    /* out of memory, or no convergence */
    MMD_DIST_BAD_INPUT = 2, /* an argument or a table must change */
    MMD_DIST_STOPPED = 75   /* the progress callback asked to stop */
} mmd_dist_status;

/* Why this thread's last failed call failed. The library owns the text. */
MMD_DIST_API const char *mmd_dist_error_message(void);

MMD_DIST_API const char *mmd_dist_version(void);

/* Settings, which must be the same on every rank. NULL stands for the defaults. */
typedef struct mmd_dist_options mmd_dist_options;

MMD_DIST_API mmd_dist_status mmd_dist_options_create(mmd_dist_options **options);

/* Frees the options and clears the caller's handle. */
MMD_DIST_API void mmd_dist_options_destroy(mmd_dist_options **options);

/* Sets what the command-line option of the same name sets: ("method", "evfkmm"), ("ridge", "0.5").
 * The names are those of the Method section of `mmd_dist kmm --help`, with "scale" and "seed". */
MMD_DIST_API mmd_dist_status mmd_dist_options_set(mmd_dist_options *options, const char *name,
                                                  const char *value);

/* Both are called on every rank, and either may be NULL. `progress` is called between units of
 * work with the share of the phase that is done; a non-zero result on any rank stops the call. */
typedef int (*mmd_dist_progress_callback)(void *context, const char *phase, double fraction);
typedef void (*mmd_dist_warning_callback)(void *context, const char *message);
MMD_DIST_API void mmd_dist_options_set_callbacks(mmd_dist_options *options,
                                                 mmd_dist_progress_callback progress,
                                                 mmd_dist_warning_callback warning, void *context);

/* Collective. Stores a weight for each of this rank's `train_rows` training rows. */
MMD_DIST_API mmd_dist_status mmd_dist_kmm(MPI_Comm comm, const mmd_dist_options *options,
                                          int columns, const double *train, int64_t train_rows,
                                          const double *test, int64_t test_rows, double *weights);

/* Collective. The biased and the unbiased estimate of MMD² between the tables; either output may
 * be NULL. `weights` are those of this rank's training rows, or NULL on every rank. Of the options,
 * "sigma", "scale" and "seed" apply. */
MMD_DIST_API mmd_dist_status mmd_dist_mmd(MPI_Comm comm, const mmd_dist_options *options,
                                          int columns, const double *train, int64_t train_rows,
                                          const double *test, int64_t test_rows,
                                          const double *weights, double *biased, double *unbiased);

#ifdef __cplusplus
}
#endif

#endif
