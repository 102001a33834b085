#include "commands/runner.h"

#include "base/clock.h"
#include "comm/memory.h"
#include "judge/input_checks.h"
#include "store/output.h"

#include <stdlib.h>
#include <string.h>

static const double DEFAULT_CHECKPOINT_SECONDS = 300;

const Option report_options[] = {
    {"report", OPTION_OUTPUT, offsetof(Run, report), "FILE.html",
     .help = "A self-contained page with a verdict and plots"},
    {"fail-on", OPTION_CHOICE, offsetof(Run, fail_on), "caution|poor|never",
     .help = "Exit with 3 at that verdict or a worse one, after writing the outputs (default poor; "
             "for mmd and monitor, never)"},
    {0}};
static const Option seed_options[] = {{"seed", OPTION_INTEGER, offsetof(Run, seed), "N",
                                       .help = "The same seed gives the same result (default 0)"},
                                      {0}};
static const Option checkpoint_options[] = {
    {"checkpoint", OPTION_OUTPUT, offsetof(Run, checkpoint), "FILE",
     .help =
         "Save progress there, and resume from it when it exists. SIGUSR1 saves and exits with 75"},
    {"checkpoint-interval", OPTION_REAL, offsetof(Run, checkpoint_interval), "SECONDS",
     .help = "Time between saves (default 300)"},
    {0}};
static const Option dry_run_options[] = {
    {"dry-run", OPTION_FLAG, offsetof(Run, dry_run),
     .help =
         "Read the tables, show the plan, the memory a rank needs and a time estimate, and stop"},
    {"for-ranks", OPTION_INTEGER, offsetof(Run, planned_ranks), "N",
     .help = "With --dry-run: estimate for this many ranks (default: those running)", .min = 1,
     .max = 1e7},
    {0}};

Status runner_create(const Command *command, Comm comm, Runner *runner) {
    // In the order of the bits of `takes`.
    static const Option *const shared[] = {seed_options, checkpoint_options, dry_run_options};
    *runner = (Runner){.command = command,
                       .run = {.job.comm = comm,
                               .checkpoint_interval = NAN,
                               .fail_on = command->only_measures ? FAIL_NEVER : FAIL_ON_POOR}};
    OptionSet *set = &runner->options;
    runner->run.options = set;
    runner->state = arena_alloc(&set->arena, 1, command->size);
    TRY(arena_status(&set->arena));
    if (command->set_defaults)
        command->set_defaults(runner->state);
    for (const OptionGroup *group = command->groups; group->title; group++)
        options_bind(set, *group, group->fills_run ? &runner->run : runner->state);
    for (int bit = 0; bit < LENGTH_OF(shared); bit++)
        if (command->takes >> bit & 1)
            options_bind(set, (OptionGroup){.title = "General", .options = shared[bit]},
                         &runner->run);
    return STATUS_OK;
}

void runner_release(Runner *runner) {
    if (runner->state)
        runner->command->release(runner->state);
    Run *run = &runner->run;
    checkpoint_close(&run->job.checkpoint);
    spool_file_close(&run->job.spool_file);
    json_release(&run->provenance);
    json_release(&run->settings);
    json_release(&run->warnings);
    json_release(&run->grave_warnings);
    arena_release(&runner->options.arena);
}

Status runner_page(Runner *runner, char **text) {
    Run *run = &runner->run;
    const Comm comm = run->job.comm;
    size_t size;
    job_phase(&run->job, "report");
    FILE *out = comm.rank == 0 ? open_memstream(text, &size) : NULL;
    TRY(comm_agree(comm, out || comm.rank > 0 ? STATUS_OK : FAIL("out of memory")));
    Status status = runner->command->page(run, runner->state, out);
    if (out) {
        const bool has_failed = ferror(out);
        if ((fclose(out) != 0 || has_failed || !*text) && status == STATUS_OK)
            status = FAIL("out of memory");
    }
    TRY(job_spool_status(&run->job));
    return comm_agree(comm, status);
}

static void free_text(char **text) {
    free(*text);
}

static Status write_page(Runner *runner) {
    SCOPED(free_text) char *text = NULL;
    SCOPED(output_discard) Output output = {0};
    TRY(runner_page(runner, &text));
    TRY(output_begin(runner->run.job.comm, runner->run.report, &output));
    if (text)
        output_write_at(&output, 0, text, (int64_t)strlen(text));
    return output_commit(&output, NULL);
}

// The result is safe by the time that the page is made, so a failure there is only a warning.
static Status write_outputs(Runner *runner) {
    Run *run = &runner->run;
    if (runner->command->write)
        TRY(runner->command->write(run, runner->state));
    if (run->report) {
        run->is_report_written = write_page(runner) == STATUS_OK;
        if (!run->is_report_written)
            job_warn(&run->job, "the result is complete, but the report was not written: %s",
                     error_message());
    }
    checkpoint_remove(run->job.comm, &run->job.checkpoint);
    return STATUS_OK;
}

static Status begin(Run *run, Listener listener, const char *command_line) {
    Job *job = &run->job;
    if (run->planned_ranks > 0 && !run->dry_run)
        return REFUSE(
            "--for-ranks needs --dry-run; --jobs or mpirun -n sets the ranks of a real job");
    if (!run->checkpoint && !isnan(run->checkpoint_interval))
        return REFUSE("--checkpoint-interval needs --checkpoint FILE, the place to save");
    run->earlier_peak_bytes = memory_peak_bytes();
    run->start = job->last_save = clock_seconds();
    job->seconds_between_saves =
        isnan(run->checkpoint_interval) ? DEFAULT_CHECKPOINT_SECONDS : run->checkpoint_interval;
    if (run->planned_ranks == 0)
        run->planned_ranks = job->comm.size;
    job->listener = listener;
    job->listener.warnings = run->warnings = json_array();
    job->listener.grave_warnings = run->grave_warnings = json_array();
    run->provenance = json_pack("{s:o}", "command_line", json_text(command_line));
    const bool is_whole = run->warnings && run->grave_warnings && run->provenance;
    return comm_agree(job->comm, is_whole ? STATUS_OK : FAIL("out of memory at start-up"));
}

static void finish(Run *run) {
    job_phase(&run->job, NULL);
    const double held =
        run->memory_limit > 0 ? comm_max(run->job.comm, run_own_peak_bytes(run)) : 0;
    if (held > run->memory_limit)
        job_note(&run->job, "a rank held %s at its peak, which is more than --memory",
                 text_bytes(held).text);
    run->peak_bytes = comm_max(run->job.comm, memory_peak_bytes());
    run->seconds = clock_seconds() - run->start;
}

static Status require_verdict(const Run *run) {
    const Verdict *verdict = &run->verdict;
    const Grade limit = run->fail_on == FAIL_ON_CAUTION ? GRADE_CAUTION : GRADE_POOR;
    if (run->fail_on == FAIL_NEVER || verdict->grade < limit)
        return STATUS_OK;
    const Check *worst = verdict->checks;
    while (worst < verdict->checks + verdict->count - 1 && worst->grade < verdict->grade)
        worst++;
    char cause[LONGEST_FINDING];
    check_plain_text(worst, cause);
    error_format("the verdict is %s. %s %s: %.400s The result is complete, and --fail-on never "
                 "accepts it",
                 grade_name(verdict->grade).text, verdict->headline, worst->title, cause);
    return STATUS_BAD_VERDICT;
}

Status runner_run(Runner *runner, Listener listener, const char *command_line, Deliver deliver) {
    Run *run = &runner->run;
    const Comm comm = run->job.comm;
    TRY(begin(run, listener, command_line));
    TRY(check_output_paths(comm, &runner->options));
    const Status status = runner->command->compute(run, runner->state);
    // Rows that were lost explain whatever else went wrong.
    TRY(job_spool_status(&run->job));
    if (status != STATUS_OK && !run->explains_failure)
        return status;
    if (run->verdict.count > 0)
        check_screening(&run->inputs->encoder.screening, &run->verdict);
    if (status == STATUS_OK && !run->dry_run)
        TRY(write_outputs(runner));
    finish(run);
    TRY(comm_agree(comm, deliver(listener.context)));
    return status == STATUS_OK ? comm_agree(comm, require_verdict(run)) : status;
}
