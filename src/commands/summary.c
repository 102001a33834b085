// What every command's summary has around its own part, as text and as JSON.
#include "commands/runner.h"

#include "commands/shared/summary.h"

enum { LINE_WIDTH = 96 };

static void print_table(const char *title, const Table *table) {
    if (table->path)
        printf("%-9s %s: %s rows\n", title, table->path, text_count(table->rows.total).text);
}

static void print_row_weights(const Inputs *inputs, int side) {
    const RowWeights *weights = &inputs->weights[side];
    if (!weights->values)
        return;
    printf(weights->counted_rows ? "%-9s counted: %s units\n"
                                 : "%-9s weighted: %s effective rows\n",
           "", text_count(llrint(inputs->effective_rows[side])).text);
}

static void print_inputs(const Inputs *inputs) {
    const int columns = inputs->encoder.source_count;
    print_table(inputs->has_arms ? "Data:" : "Train:", &inputs->train);
    print_row_weights(inputs, 0);
    print_table("Test:", &inputs->test);
    print_row_weights(inputs, 1);
    if (inputs->margins) {
        printf("%-9s %s: %s column%s\n", "Margins:", inputs->margins, text_count(columns).text,
               columns == 1 ? "" : "s");
        return;
    }
    printf("%-9s %s from %s column%s (%d categorical)%s\n",
           "Features:", text_count(encoder_level_features(&inputs->encoder)).text,
           text_count(columns).text, columns == 1 ? "" : "s", inputs->encoder.category_count,
           inputs->may_hold_label ? "; if one is the label, name it in --target" : "");
}

static void print_verdict(const Verdict *verdict) {
    printf("\nVerdict: %s. %s\n", grade_name(verdict->grade).text, verdict->headline);
    for (const Check *check = verdict->checks; check < verdict->checks + verdict->count; check++) {
        char text[LONGEST_FINDING];
        check_plain_text(check, text);
        const int column = printf("  %-8s %-24s ", grade_name(check->grade).text, check->title);
        print_wrapped(column, column, LINE_WIDTH, text);
    }
    print_wrapped(0, 2, LINE_WIDTH, verdict_blind_spot(verdict));
}

static void print_phases(const Phase *phases, int count) {
    for (int i = 0; i < count; i++)
        printf("  %-22s %12s\n", phases[i].name, text_duration(phases[i].seconds).text);
}

static void print_time(const Run *run) {
    const int ranks = run->job.comm.size;
    printf("\nTime: %s on %d rank%s, at most %s a rank\n", text_duration(run->seconds).text, ranks,
           ranks == 1 ? "" : "s", text_bytes(run->peak_bytes).text);
    print_phases(run->job.phases, run->job.phase_count);
}

static void print_forecast(const Run *run) {
    printf("\nPlan:\n");
    const char *name;
    json_t *value;
    json_object_foreach(run->settings, name, value) {
        if (json_is_null(value) || (json_is_array(value) && json_array_size(value) == 0))
            continue;
        printf("  %-22s ", name);
        if (json_is_string(value))
            fputs(json_string_value(value), stdout);
        else
            json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_REAL_PRECISION(6));
        putchar('\n');
    }
    const Forecast *forecast = &run->forecast;
    printf("\nEstimate for %d rank%s, once the tables are read: %s, and %s a rank\n",
           (int)run->planned_ranks, run->planned_ranks == 1 ? "" : "s",
           text_duration(forecast->seconds).text, text_bytes(forecast->bytes_per_rank).text);
    print_phases(forecast->phases, forecast->phase_count);
    if (forecast->rich_seconds > 0)
        printf("If the shift is rich, so that all the rows are learned from: about %s, and %s a "
               "rank\n",
               text_duration(forecast->seconds + forecast->rich_seconds).text,
               text_bytes(fmax(forecast->rich_bytes, forecast->bytes_per_rank)).text);
    if (forecast->useful_ranks > 0 && run->planned_ranks >= forecast->useful_ranks)
        printf("More than %d rank%s would not help; only %s would use them\n",
               forecast->useful_ranks, forecast->useful_ranks == 1 ? "" : "s",
               forecast->way_to_use_more);
    printf("\nThis was a dry run: nothing was written.\n");
}

void summary_print(const Runner *runner) {
    const Run *run = &runner->run;
    if (run->inputs)
        print_inputs(run->inputs);
    if (run->dry_run)
        print_forecast(run);
    else
        runner->command->print(runner->state);
    if (run->verdict.count > 0)
        print_verdict(&run->verdict);
    if (!run->dry_run && !runner->command->omits_time)
        print_time(run);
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
    json_t *rich =
        forecast->rich_seconds > 0
            ? json_pack("{s:f, s:f}", "seconds", forecast->seconds + forecast->rich_seconds,
                        "bytes_per_rank", fmax(forecast->rich_bytes, forecast->bytes_per_rank))
            : json_null();
    return json_pack("{s:b, s:{s:I, s:f, s:f, s:o, s:o, s:o*}}", "dry_run", 1, "estimate", "ranks",
                     (json_int_t)run->planned_ranks, "bytes_per_rank", forecast->bytes_per_rank,
                     "seconds", forecast->seconds, "phases",
                     phases_to_json(forecast->phases, forecast->phase_count), "if_rich", rich,
                     "useful_ranks",
                     forecast->useful_ranks > 0 ? json_integer(forecast->useful_ranks) : NULL);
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
                     verdict->headline, "checks", checks, "blind_spot",
                     verdict_blind_spot(verdict));
}

json_t *summary_to_json(const Runner *runner) {
    const Run *run = &runner->run;
    const Job *job = &run->job;
    SCOPED_JSON *summary =
        json_pack("{s:o*, s:o*}", "resumed", run->checkpoint ? json_boolean(run->is_resumed) : NULL,
                  "inputs", run->inputs ? inputs_to_json(run->inputs) : NULL);
    int failures = json_object_update_new(summary, runner->command->to_json(run, runner->state));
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
