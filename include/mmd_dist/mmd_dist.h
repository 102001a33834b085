/* libmmd_dist: weights, tests and models for the shift between two tables, across MPI ranks.
 *
 * Each rank passes its own rows, any number including none, and ranks hold consecutive parts of a
 * table in rank order. The caller initialises MPI. The library never prints or exits, but
 * an error inside MPI ends the job, whatever error handler the communicator has.
 *
 * A process makes one run, load or save at a time: a second one, from another thread or from a
 * callback, is refused, and so is every call in a child that was forked during one. OpenBLAS is
 * held to one thread meanwhile. */
#ifndef MMD_DIST_H
#define MMD_DIST_H

#include <mpi.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MMD_DIST_API __attribute__((visibility("default")))

/* A collective function returns the same status on every rank. It needs an intracommunicator. */
typedef enum {
    MMD_DIST_OK = 0,
    MMD_DIST_FAILED = 1,      /* out of memory, or no convergence */
    MMD_DIST_BAD_INPUT = 2,   /* an argument or a table must change */
    MMD_DIST_BAD_VERDICT = 3, /* the result is complete, but poor, or as bad as "fail-on" */
    MMD_DIST_STOPPED = 75     /* the progress callback asked to stop */
} mmd_dist_status;

/* Why this thread's last failed call failed. The library owns the text. */
MMD_DIST_API const char *mmd_dist_error_message(void);

MMD_DIST_API const char *mmd_dist_version(void);

/* Each destroy function frees what a handle holds, clears the handle, and accepts a cleared one. */
typedef struct mmd_dist_options mmd_dist_options;
typedef struct mmd_dist_table mmd_dist_table;
typedef struct mmd_dist_result mmd_dist_result;
typedef struct mmd_dist_model mmd_dist_model;

/* ---- Tables in memory. A table in a file needs no handle: its path is the option's value. */

typedef enum {
    MMD_DIST_FLOAT64,
    MMD_DIST_FLOAT32,
    MMD_DIST_INT64,
    MMD_DIST_INT32,
    MMD_DIST_INT16,
    MMD_DIST_INT8,
    MMD_DIST_UINT64,
    MMD_DIST_UINT32,
    MMD_DIST_UINT16,
    MMD_DIST_UINT8,
    MMD_DIST_BOOL /* one byte, 0 or 1 */
} mmd_dist_type;

/* Borrows a row-major array of n, n × d, n × H × W or n × H × W × C values. The last two are
 * images. The columns are named 0, 1, ..., and NaN is a missing cell. */
MMD_DIST_API mmd_dist_status mmd_dist_table_from_array(mmd_dist_type type, int dimensions,
                                                       const int64_t *sizes, const void *values,
                                                       mmd_dist_table **table);

/* Takes every batch of a stream in the Arrow C stream interface, without copying its cells, and
 * releases the stream, also after a failure. */
struct ArrowArrayStream;
MMD_DIST_API mmd_dist_status mmd_dist_table_from_arrow(struct ArrowArrayStream *stream,
                                                       mmd_dist_table **table);

MMD_DIST_API void mmd_dist_table_destroy(mmd_dist_table **table);

/* ---- Options: a command and its settings. Ranks whose options differ get MMD_DIST_BAD_INPUT. */

/* `command` is "kmm", "mmd", "train", "predict", "mask" or "monitor". */
MMD_DIST_API mmd_dist_status mmd_dist_options_create_for(const char *command,
                                                         mmd_dist_options **options);

/* The same for "kmm". */
MMD_DIST_API mmd_dist_status mmd_dist_options_create(mmd_dist_options **options);

MMD_DIST_API void mmd_dist_options_destroy(mmd_dist_options **options);

/* Sets what the command-line option of the same name sets: ("method", "evfkmm"), ("train",
 * "old.csv"). A flag takes "true" or "false". A later value replaces an earlier one. */
MMD_DIST_API mmd_dist_status mmd_dist_options_set(mmd_dist_options *options, const char *name,
                                                  const char *value);

/* In place of a path, for any option that names a table: "train", "test", "data", "weights"... The
 * options borrow the table, which messages call <NAME>. */
MMD_DIST_API mmd_dist_status mmd_dist_options_set_table(mmd_dist_options *options, const char *name,
                                                        const mmd_dist_table *table);

/* In place of predict's path "model". The options borrow the model. */
MMD_DIST_API mmd_dist_status mmd_dist_options_set_model(mmd_dist_options *options,
                                                        const mmd_dist_model *model);

/* A JSON object from each option's name to its "kind" (flag, value, list, input or output), the
 * form of its "value", and its "help". The options own the text. */
MMD_DIST_API const char *mmd_dist_options_help(const mmd_dist_options *options);

/* Both are called on every rank, and either may be NULL. `progress` is called between units of
 * work with the share of the phase that is done; a non-zero result on any rank stops the call. */
typedef int (*mmd_dist_progress_callback)(void *context, const char *phase, double fraction);
typedef void (*mmd_dist_warning_callback)(void *context, const char *message);
MMD_DIST_API void mmd_dist_options_set_callbacks(mmd_dist_options *options,
                                                 mmd_dist_progress_callback progress,
                                                 mmd_dist_warning_callback warning, void *context);

/* ---- Runs and results. A result owns what its functions return, and borrows nothing. */

/* Collective. Does what the program does with these options, and writes the files that they name.
 * No output file is required. *result is NULL after any failure but MMD_DIST_BAD_VERDICT. */
MMD_DIST_API mmd_dist_status mmd_dist_run(MPI_Comm comm, const mmd_dist_options *options,
                                          mmd_dist_result **result);

/* What --json prints, the same on every rank. */
MMD_DIST_API const char *mmd_dist_result_summary(const mmd_dist_result *result);

/* The page that --report writes, if the flag "keep-report" was set; otherwise NULL. */
MMD_DIST_API const char *mmd_dist_result_report(const mmd_dist_result *result);

/* The rows that this rank has results for: those that it passed, or an even share of a file's. */
MMD_DIST_API int64_t mmd_dist_result_first_row(const mmd_dist_result *result);
MMD_DIST_API int64_t mmd_dist_result_rows(const mmd_dist_result *result);
MMD_DIST_API int64_t mmd_dist_result_width(const mmd_dist_result *result);

/* Of kmm and predict, and otherwise NULL: [rows][width] numbers. A row has a weight, a prediction,
 * or a probability for each of the model's classes. Under kmm's "by", its weight is followed by
 * that within its group. */
MMD_DIST_API const double *mmd_dist_result_values(const mmd_dist_result *result);

/* Of mask without "out", and otherwise NULL: [rows][copies][the table's columns] bytes, which are 1
 * where a copy hides a cell. The width is copies × columns. */
MMD_DIST_API const uint8_t *mmd_dist_result_masks(const mmd_dist_result *result);

/* Of train, and otherwise NULL. The caller then owns the model, and a second call gives NULL. */
MMD_DIST_API mmd_dist_model *mmd_dist_result_take_model(mmd_dist_result *result);

MMD_DIST_API void mmd_dist_result_destroy(mmd_dist_result **result);

/* ---- Models. Every rank holds a whole one, and none of these functions is collective. */

/* Reads a file from train, or from kmm's "save-model". */
MMD_DIST_API mmd_dist_status mmd_dist_model_load(const char *path, mmd_dist_model **model);
MMD_DIST_API mmd_dist_status mmd_dist_model_save(const mmd_dist_model *model, const char *path);

/* The same file as bytes, which the model owns; and back, which copies them. */
MMD_DIST_API const void *mmd_dist_model_bytes(const mmd_dist_model *model, int64_t *size);
MMD_DIST_API mmd_dist_status mmd_dist_model_from_bytes(const void *bytes, int64_t size,
                                                       mmd_dist_model **model);

/* JSON that the model owns: the "target" of train's summary, or null for a model of weights. */
MMD_DIST_API const char *mmd_dist_model_target(const mmd_dist_model *model);

MMD_DIST_API void mmd_dist_model_destroy(mmd_dist_model **model);

/* ---- Short cuts for two row-major arrays of doubles. `options` are those of "kmm", or NULL. */

/* Collective. Stores a weight for each of this rank's `train_rows` training rows, also when
 * the status is MMD_DIST_BAD_VERDICT, as it is for a poor verdict unless "fail-on" is "never". */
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
