#include "command/command.h"

#include "store/output.h"

#include <stdlib.h>
#include <string.h>

const Option report_options[] = {
    {"report", OPTION_OUTPUT, offsetof(Run, report), "FILE.html",
     .help = "A self-contained page with a verdict and plots"},
    {"fail-on", OPTION_CHOICE, offsetof(Run, fail_on), "caution|poor",
     .help = "Exit with 3 at that verdict or a worse one, after writing the outputs"},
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

void command_bind_options(const Command *command, Run *run, void *arguments, OptionSet *set) {
    // In the order of the bits of `takes`.
    static const Option *const shared[] = {seed_options, checkpoint_options, dry_run_options};
    for (const OptionGroup *group = command->groups; group->title; group++)
        options_bind(set, *group, group->fills_run ? run : arguments);
    for (int bit = 0; bit < LENGTH_OF(shared); bit++)
        if (command->takes >> bit & 1)
            options_bind(set, (OptionGroup){.title = "General", .options = shared[bit]}, run);
}

Status command_compute(const Command *command, Run *run, void *arguments, void *result) {
    const Status status = command->compute(run, arguments, result);
    // Rows that were lost explain whatever else went wrong.
    if (job_spool_status(&run->job) == STATUS_OK)
        return status;
    run->explains_failure = false;
    return STATUS_FAILED;
}

Status command_page(const Command *command, Run *run, const void *result, char **text) {
    const Comm comm = run->job.comm;
    size_t size;
    job_phase(&run->job, "report");
    FILE *out = comm.rank == 0 ? open_memstream(text, &size) : NULL;
    TRY(comm_agree(comm, out || comm.rank > 0 ? STATUS_OK : FAIL("out of memory")));
    Status status = command->page(run, result, out);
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

static Status write_page(const Command *command, Run *run, const void *result) {
    SCOPED(free_text) char *text = NULL;
    SCOPED(output_discard) Output output = {0};
    TRY(command_page(command, run, result, &text));
    TRY(output_begin(run->job.comm, run->report, &output));
    if (text)
        output_write_at(&output, 0, text, (int64_t)strlen(text));
    return output_commit(&output);
}

Status command_write(const Command *command, Run *run, const void *arguments, void *result) {
    if (command->write)
        TRY(command->write(run, arguments, result));
    if (run->report) {
        run->is_report_written = write_page(command, run, result) == STATUS_OK;
        if (!run->is_report_written)
            job_warn(&run->job, "the result is complete, but the report was not written: %s",
                     error_message());
    }
    checkpoint_remove(run->job.comm, &run->job.checkpoint);
    return STATUS_OK;
}

static json_t *phases_to_json(const Phase *phases, int count) {
    json_t *object = json_object();
    for (const Phase *phase = phases; phase < phases + count; phase++)
        json_object_set_new(object, phase->name,
                            json_pack("{s:f, s:f, s:I, s:I}", "seconds", phase->seconds,
                                      "kernel_pairs", phase->kernel_pairs, "messages",
                                      (json_int_t)phase->traffic.messages, "bytes",
                                      (json_int_t)phase->traffic.bytes));
    return object;
}

static json_t *forecast_to_json(const Run *run) {
    const Forecast *forecast = &run->forecast;
    return json_pack("{s:b, s:{s:I, s:f, s:f, s:o}}", "dry_run", 1, "estimate", "ranks",
                     (json_int_t)run->planned_ranks, "bytes_per_rank", forecast->bytes_per_rank,
                     "seconds", forecast->seconds, "phases",
                     phases_to_json(forecast->phases, forecast->phase_count));
}

static json_t *verdict_to_json(const Verdict *verdict) {
    json_t *checks = json_array();
    for (const Check *check = verdict->checks; check < verdict->checks + verdict->count; check++) {
        char text[LONGEST_FINDING];
        check_plain_text(check, text);
        json_array_append_new(checks,
                              json_pack("{s:s, s:s, s:o}", "name", check->title, "grade",
                                        grade_name(check->grade).text, "text", json_text(text)));
    }
    return json_pack("{s:s, s:s, s:o, s:s}", "grade", grade_name(verdict->grade).text, "headline",
                     verdict->headline, "checks", checks, "blind_spot", VERDICT_BLIND_SPOT);
}

json_t *command_summary(const Command *command, const Run *run, const void *result) {
    const Job *job = &run->job;
    SCOPED_JSON *summary =
        json_pack("{s:o*, s:o*}", "resumed", run->checkpoint ? json_boolean(run->is_resumed) : NULL,
                  "inputs", run->inputs ? inputs_to_json(run->inputs) : NULL);
    int failures = json_object_update_new(summary, command->to_json(run, result));
    if (run->verdict.count > 0)
        failures |= json_object_set_new(summary, "verdict", verdict_to_json(&run->verdict));
    if (job->spool_file)
        failures |= json_object_set_new(summary, "scratch_bytes_per_rank",
                                        json_integer(spool_file_bytes(job->spool_file)));
    if (run->dry_run)
        failures |= json_object_update_new(summary, forecast_to_json(run));
    else if (run->report && !run->explains_failure)
        failures |= json_object_set_new(summary, "report",
                                        json_text(run->is_report_written ? run->report : NULL));
    failures |= json_object_update_new(
        summary, json_pack("{s:O*, s:O, s:i, s:I, s:f, s:o}", "settings", run->settings, "warnings",
                           run->warnings, "ranks", job->comm.size, "peak_bytes_per_rank",
                           (json_int_t)run->peak_bytes, "seconds", run->seconds, "phases",
                           phases_to_json(job->phases, job->phase_count)));
    return failures ? NULL : json_incref(summary);
}
