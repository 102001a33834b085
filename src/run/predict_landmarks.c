#include "cli/commands/predict.h"

#include "judge/diagnostics.h"
#include "kmm/weight_model.h"
#include "table/weights_file.h"

Status predict_with_landmarks(Session *session, const PredictArguments *arguments) {
    Job *job = &session->job;
    SCOPED(stored_weight_model_release) StoredWeightModel stored = {0};
    SCOPED(new_data_release) NewData data = {0};
    TRY(weight_model_load(job->comm, arguments->model, &stored));
    TRY(new_data_load(job, &arguments->inputs, &stored.encoder, &data));
    TRY(session_settle(session, json_pack("{s:o}", "model", json_text(arguments->model)), NULL));

    job_phase(job, "predict");
    const RowRange rows = data.table.rows;
    double *weights = ARENA_ARRAY(&data.arena, double, rows.count);
    TRY(comm_agree(job->comm, arena_status(&data.arena)));
    TRY(weight_model_apply(job, &stored, &data.rows, weights));
    const WeightSummary found = weights_summarise(job->comm, rows, weights, stored.model.bound);
    json_object_update_new(
        session->summary, json_pack("{s:I, s:o, s:o, s:o}", "rows", (json_int_t)rows.total, "ess",
                                    json_number(found.effective_size), "weight_mean",
                                    json_number(found.mean), "weight_max", json_number(found.max)));
    if (!arguments->out)
        return STATUS_OK;

    job_phase(job, "write");
    const TablePlan file = {arguments->out, .provenance = session->provenance,
                            arguments->inputs.keep_formulas};
    return table_write_weights(job, file, &data.table, data.id, weights);
}
