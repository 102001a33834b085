// What every command shares: its job, its seed, its checkpoint, its warnings and its provenance.
// Functions are collective unless they say otherwise.
#pragma once

#include "base/option_set.h"
#include "commands/shared/inputs.h"
#include "judge/verdict.h"
#include "store/json.h"
#include "table/writer.h"

typedef enum { FAIL_ON_CAUTION, FAIL_ON_POOR, FAIL_NEVER } FailOn;

// What a dry run gives in place of a result, for one of Run.planned_ranks ranks.
typedef struct {
    double seconds, bytes_per_rank, work_bytes;
    double rich_seconds,
        rich_bytes; // if the shift is rich: the time beyond that, and the memory; or 0
    double loading_bytes, held_bytes; // measured by run_settle: the peak so far, and what is left
    int useful_ranks;                 // beyond which more would not help, or 0 if that is not known
    const char *way_to_use_more;      // what would use more
    int phase_count;
    Phase phases[JOB_MAX_PHASES];
} Forecast;

typedef struct {
    Job job;

    // Set before runner_run.
    const OptionSet *options; // which tells those that were given
    int64_t seed;
    const char *checkpoint;
    double checkpoint_interval; // NaN: the default
    bool dry_run;
    int64_t planned_ranks; // for a dry run; 0: those running
    const char *report;    // where the runner puts the page, or NULL
    FailOn fail_on;
    bool keeps_page, trusts_hdf5; // the library's own options
    bool returns_rows;            // the caller takes Command.rows, so no file need hold them
    bool skips_verdict;           // the caller would see neither it nor a warning that comes of it
    const struct SavedModel *model; // borrowed, in place of the file --model; or NULL
    void (*on_checkpoint_open)(void *context, bool is_resuming); // may be NULL

    const Inputs *inputs;   // in the result, if the command reads a pair of tables
    json_t *settings;       // every choice that decides the result
    json_t *provenance;     // the command line and the settings, for output files
    json_t *warnings;       // a list of texts, on rank 0
    json_t *grave_warnings; // those that are not notes
    Verdict verdict;        // of no checks for a command that has none
    bool is_resumed, is_report_written;
    bool explains_failure; // the result is worth showing although the run failed
    Forecast forecast;
    double start, seconds, peak_bytes;
    double earlier_peak_bytes; // of the process, before the run
    double memory_limit;       // --memory, or 0
} Run;

// Takes the resolved settings. With a checkpoint, opens it: these settings and `fingerprints` (of
// the data) must match the saved ones. Steals both references; `fingerprints` may be NULL.
Status run_settle(Run *run, json_t *settings, json_t *fingerprints);

// What a dry run has needed so far. run_settle calls it; call it again after loading more.
void run_measure_memory(Run *run);

// Local. Adds a step of the job to a dry run's forecast, with its `phases`; `work_bytes` is the
// most that a rank allocates for it at one time.
void run_forecast(Run *run, double work_bytes, const Phase *phases, int phase_count);
void run_forecast_rich(Run *run, double work_bytes, double more_seconds);

// Local. The start of the plan of an output table.
static inline TablePlan run_output(const Run *run, const char *path, const InputArguments *inputs) {
    return (TablePlan){
        .path = path, .provenance = run->provenance, .keep_formulas = inputs->keep_formulas};
}

// Those of the job's listener, with rank 0's count on every rank.
GraveWarnings job_grave_warnings(const Job *job);

static inline GraveWarnings run_grave_warnings(const Run *run) {
    return job_grave_warnings(&run->job);
}

// Local. The most that this rank has held during the run; 0 if the process has held more before.
double run_own_peak_bytes(const Run *run);
