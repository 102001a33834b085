#include "commands/shared/run.h"

#include "comm/memory.h"
#include "commands/shared/fingerprints.h"

#include <math.h>

// What the libraries touch once the work begins, and what MPI adds to a job of several ranks.
static const double LIBRARY_BYTES = 5e6, MESSAGE_BYTES = 8e6;

void run_measure_memory(Run *run) {
    if (!run->dry_run)
        return;
    run->forecast.loading_bytes = comm_max(run->job.comm, memory_peak_bytes());
    run->forecast.held_bytes = comm_max(run->job.comm, memory_held_bytes());
}

Status run_settle(Run *run, json_t *settings, json_t *fingerprints) {
    Job *job = &run->job;
    SCOPED_JSON *identity = fingerprints ? fingerprints : json_object();
    run->settings = settings;
    const bool is_whole = json_object_update(run->provenance, settings) == 0 &&
                          json_object_update(identity, settings) == 0 &&
                          (!run->checkpoint || fingerprints_complete(run->inputs, identity));
    TRY(comm_agree(job->comm, is_whole ? STATUS_OK : FAIL("out of memory for the settings")));
    run_measure_memory(run);
    if (!run->checkpoint)
        return STATUS_OK;
    TRY(checkpoint_open(job->comm, run->checkpoint, identity, run->provenance, &job->checkpoint));
    if (job->checkpoint.change != SAME_METHOD)
        job_note(job,
                 "this job begins again, and its first save replaces the checkpoint %s, where "
                 "release 0.1 %s",
                 run->checkpoint, method_change_text(job->checkpoint.change));
    run->is_resumed = job->checkpoint.is_resuming;
    if (run->on_checkpoint_open)
        run->on_checkpoint_open(job->listener.context, run->is_resumed);
    return STATUS_OK;
}

// The dry run has really loaded the tables, so that much is measured. Only a rank's part of their
// rows is changed to the planned one.
static double forecast_bytes(const Run *run, double work_bytes) {
    const RowMatrix *train = &run->inputs->frames[0].cells, *test = &run->inputs->frames[1].cells;
    const double held_width = run->job.spool_file ? 0 : train->width;
    const double tables = 4 * held_width * (double)(train->rows.total + test->rows.total);
    const int ranks = run->job.comm.size;
    const double more_rows = tables / (double)run->planned_ranks - tables / ranks;
    const double more_messages = MESSAGE_BYTES * ((run->planned_ranks > 1) - (ranks > 1));
    const double working = run->forecast.held_bytes + LIBRARY_BYTES + work_bytes;
    return fmax(run->forecast.loading_bytes, working) + more_rows + more_messages;
}

void run_forecast_rich(Run *run, double work_bytes, double more_seconds) {
    run->forecast.rich_bytes = forecast_bytes(run, work_bytes);
    run->forecast.rich_seconds = more_seconds;
}

void run_forecast(Run *run, double work_bytes, const Phase *phases, int phase_count) {
    Forecast *forecast = &run->forecast;
    forecast->work_bytes = fmax(forecast->work_bytes, work_bytes);
    forecast->bytes_per_rank = forecast_bytes(run, forecast->work_bytes);
    for (int i = 0; i < phase_count; i++) {
        forecast->phases[forecast->phase_count++] = phases[i];
        forecast->seconds += phases[i].seconds;
    }
}

GraveWarnings job_grave_warnings(const Job *job) {
    const json_t *warnings = job->listener.grave_warnings;
    int count = (int)json_array_size(warnings);
    comm_broadcast(job->comm, &count, sizeof count, 0);
    return (GraveWarnings){count, json_string_value(json_array_get(warnings, 0))};
}

double run_own_peak_bytes(const Run *run) {
    const double peak = memory_peak_bytes();
    return peak > run->earlier_peak_bytes ? peak : 0;
}
