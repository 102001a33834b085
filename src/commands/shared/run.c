#include "commands/shared/run.h"

#include "base/clock.h"
#include "base/text.h"
#include "comm/memory.h"

#include <math.h>
#include <string.h>

static const double DEFAULT_CHECKPOINT_SECONDS = 300;
// What the libraries touch once the work begins, and what MPI adds to a job of several ranks.
static const double LIBRARY_BYTES = 5e6, MESSAGE_BYTES = 8e6;

const Option report_options[] = {
    {"report", OPTION_OUTPUT, offsetof(Run, report), "FILE.html",
     .help = "A self-contained page with a verdict and plots"},
    {"fail-on", OPTION_CHOICE, offsetof(Run, fail_on), "caution|poor",
     .help = "Exit with 3 at that verdict or a worse one, after writing the outputs"},
    {0}};

Run run_create(Comm comm) {
    return (Run){.job = {.comm = comm}, .checkpoint_interval = NAN, .fail_on = -1};
}

void run_release(Run *run) {
    checkpoint_close(&run->job.checkpoint);
    spool_file_close(&run->job.spool_file);
    json_release(&run->provenance);
    json_release(&run->settings);
    json_release(&run->warnings);
}

static bool on_progress(void *context, const char *phase, double fraction) {
    const Listener *listener = &((Run *)context)->listener;
    return listener->progress && listener->progress(listener->context, phase, fraction);
}

// A job that encodes its tables twice would otherwise say everything about them twice.
static void on_note(void *context, const char *message) {
    Run *run = context;
    SCOPED_JSON *text = json_text(message);
    for (size_t i = 0; i < json_array_size(run->warnings); i++)
        if (json_equal(text, json_array_get(run->warnings, i)))
            return;
    json_array_append(run->warnings, text);
    if (run->listener.warning)
        run->listener.warning(run->listener.context, message);
}

static void on_warning(void *context, const char *message) {
    Run *run = context;
    const size_t earlier = json_array_size(run->warnings);
    on_note(run, message);
    if (json_array_size(run->warnings) > earlier && run->grave_warnings.count++ == 0)
        run->grave_warnings.first = json_string_value(json_array_get(run->warnings, earlier));
}

Status run_begin(Run *run, Listener listener, const char *command_line) {
    Job *job = &run->job;
    if (run->planned_ranks > 0 && !run->dry_run)
        return REFUSE("--for-ranks needs --dry-run; mpirun -n sets the ranks of a real job");
    if (!run->checkpoint && !isnan(run->checkpoint_interval))
        return REFUSE("--checkpoint-interval needs --checkpoint FILE, the place to save");
    run->listener = listener;
    run->earlier_peak_bytes = memory_peak_bytes();
    job->listener =
        (Listener){.progress = on_progress, .warning = on_warning, .context = run, .note = on_note};
    run->start = job->last_save = clock_seconds();
    job->seconds_between_saves =
        isnan(run->checkpoint_interval) ? DEFAULT_CHECKPOINT_SECONDS : run->checkpoint_interval;
    if (run->planned_ranks == 0)
        run->planned_ranks = job->comm.size;
    run->warnings = json_array();
    run->provenance = json_pack("{s:o}", "command_line", json_text(command_line));
    const bool is_whole = run->warnings && run->provenance;
    return comm_agree(job->comm, is_whole ? STATUS_OK : FAIL("out of memory at start-up"));
}

Status run_settle(Run *run, json_t *settings, json_t *fingerprints) {
    Job *job = &run->job;
    SCOPED_JSON *identity = fingerprints ? fingerprints : json_object();
    run->settings = settings;
    const bool is_whole = json_object_update(run->provenance, settings) == 0 &&
                          json_object_update(identity, settings) == 0;
    TRY(comm_agree(job->comm, is_whole ? STATUS_OK : FAIL("out of memory for the settings")));
    if (run->dry_run) {
        run->forecast.loading_bytes = comm_max(job->comm, memory_peak_bytes());
        run->forecast.held_bytes = comm_max(job->comm, memory_held_bytes());
    }
    if (!run->checkpoint)
        return STATUS_OK;
    TRY(job_open_checkpoint(job, run->checkpoint, identity, run->provenance));
    run->is_resumed = checkpoint_is_resuming(&job->checkpoint);
    if (run->on_checkpoint_open)
        run->on_checkpoint_open(run->listener.context, run->is_resumed);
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

void run_forecast(Run *run, double work_bytes, const Phase *phases, int phase_count) {
    Forecast *forecast = &run->forecast;
    forecast->work_bytes = fmax(forecast->work_bytes, work_bytes);
    forecast->bytes_per_rank = forecast_bytes(run, forecast->work_bytes);
    for (int i = 0; i < phase_count; i++) {
        forecast->phases[forecast->phase_count++] = phases[i];
        forecast->seconds += phases[i].seconds;
    }
}

GraveWarnings run_grave_warnings(const Run *run) {
    GraveWarnings warnings = run->grave_warnings;
    comm_broadcast(run->job.comm, &warnings.count, sizeof warnings.count, 0);
    return warnings;
}

Status run_require_verdict(const Run *run) {
    const Verdict *verdict = &run->verdict;
    if (run->fail_on < 0 || (int)verdict->grade < GRADE_CAUTION + run->fail_on)
        return STATUS_OK;
    error_format("the verdict is %s, which --fail-on %s turns into exit code %d. %s",
                 grade_name(verdict->grade).text, grade_name(GRADE_CAUTION + run->fail_on).text,
                 STATUS_BAD_VERDICT, verdict->headline);
    return STATUS_BAD_VERDICT;
}

double run_own_peak_bytes(const Run *run) {
    const double peak = memory_peak_bytes();
    return peak > run->earlier_peak_bytes ? peak : 0;
}

void run_finish(Run *run) {
    job_phase(&run->job, NULL);
    const double held =
        run->memory_limit > 0 ? comm_max(run->job.comm, run_own_peak_bytes(run)) : 0;
    if (held > run->memory_limit)
        job_note(&run->job, "a rank held %s at its peak, which is more than --memory",
                 text_bytes(held).text);
    run->peak_bytes = comm_max(run->job.comm, memory_peak_bytes());
    run->seconds = clock_seconds() - run->start;
}
