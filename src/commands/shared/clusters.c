#include "commands/shared/clusters.h"

#include "comm/rows.h"
#include "commands/shared/cluster_column.h"
#include "store/json.h"

#include <stdio.h>

enum { MAX_NAMED = 6 };

// Of the rows, without a cluster.
static const double MERGED_BLANKS = 0.2, MANY_BLANKS = 0.5;

static bool lacks_cluster(RowRange rows, int side, const uint32_t *hashes, int64_t row) {
    return hashes[row] == lone_row_hash(side, rows.first + row);
}

// A spreadsheet saves merged cells as a value and then blanks. Values that never repeat could name
// no clusters in any other way.
static Status find_merged(const Table *table, int side, const uint32_t *hashes, bool *is_merged) {
    const RowRange rows = table->rows;
    Census census;
    TRY(census_take(table->comm, &(RowMatrix){.rows = rows}, hashes, 0, &census));
    const bool starts_blank = range_holds(rows, 0) && lacks_cluster(rows, side, hashes, 0);
    *is_merged = !comm_any(table->comm, starts_blank) && census.size < 1 + 1e-3;
    return STATUS_OK;
}

static Status fill_down(const Table *table, int side, uint32_t *hashes) {
    const Comm comm = table->comm;
    SCOPED_ARENA(scratch);
    int64_t *lasts = ARENA_ARRAY(&scratch, int64_t, comm.size), last = 0; // 1 + a hash, or 0
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int64_t i = 0; i < table->rows.count; i++)
        if (!lacks_cluster(table->rows, side, hashes, i))
            lasts[comm.rank] = 1 + (int64_t)hashes[i];
    comm_reduce_all(comm, lasts, comm.size, MPI_INT64_T, MPI_SUM);
    for (int rank = 0; rank < comm.rank; rank++)
        last = lasts[rank] ? lasts[rank] : last;
    for (int64_t i = 0; i < table->rows.count; i++) {
        last = lacks_cluster(table->rows, side, hashes, i) ? last : 1 + (int64_t)hashes[i];
        hashes[i] = (uint32_t)(last - 1);
    }
    return STATUS_OK;
}

static Status read_hashes(const Job *job, const Table *table, int side, int column,
                          uint32_t *hashes) {
    const char *name = table->columns[column].name;
    int64_t missing;
    TRY(cluster_column_read(table, side, column, table->rows.total, hashes, &missing));
    const double share = (double)missing / (double)table->rows.total;
    bool is_merged = false;
    if (share >= MERGED_BLANKS)
        TRY(find_merged(table, side, hashes, &is_merged));
    if (is_merged) {
        job_note(job,
                 "%s: each value of the cluster '%s' is written once, as in merged cells, so it "
                 "holds for the blank rows below it too",
                 table->path, name);
        return fill_down(table, side, hashes);
    }
    if (missing > 0)
        (share > MANY_BLANKS ? job_warn : job_note)(
            job, "%s: the cluster '%s' is missing in %s row%s, so each is a draw of its own%s",
            table->path, name, text_count(missing).text, missing > 1 ? "s" : "",
            share > MANY_BLANKS ? "; fill them in, or the results may seem surer than they are"
                                : "");
    return STATUS_OK;
}

static const Table *table_of(const Inputs *inputs, int side) {
    return side == 0 ? &inputs->train : &inputs->test;
}

static int cluster_column(const InputArguments *arguments, const Inputs *inputs, int side) {
    const Table *table = table_of(inputs, side);
    return arguments->cluster && table->path ? table_find(table, arguments->cluster) : -1;
}

Status inputs_read_clusters(const Job *job, const InputArguments *arguments, Inputs *inputs) {
    inputs->takes_cluster = true;
    for (int side = 0; side < 2; side++) {
        const int column = cluster_column(arguments, inputs, side);
        if (column < 0)
            continue;
        const Table *table = table_of(inputs, side);
        uint32_t *hashes = ARENA_ARRAY(&inputs->arena, uint32_t, table->rows.count);
        TRY(comm_agree(job->comm, arena_status(&inputs->arena)));
        TRY(read_hashes(job, table, side, column, hashes));
        inputs->frames[side].cells.clusters = hashes;
        inputs->cluster_name = table->columns[column].name;
    }
    return STATUS_OK;
}

static const char *advice_for(const Inputs *inputs) {
    return inputs->takes_cluster
               ? "; --cluster COLUMN names the clusters, and --cluster none counts every row"
               : "";
}

static void note_key_column(const Job *job, const Inputs *inputs) {
    char counts[256] = "";
    for (int side = 0; side < 2; side++) {
        const TableClusters *table = &inputs->clusters.of[side];
        if (table->origin == CLUSTERS_KEY_COLUMN)
            snprintf(counts + strlen(counts), sizeof counts - strlen(counts),
                     "%s%s among the %s %s rows", counts[0] ? " and " : "",
                     text_count(llrint(table->census.count)).text,
                     text_count(inputs->frames[side].cells.rows.total).text,
                     inputs_side_name(inputs, side));
    }
    if (counts[0])
        job_note(job, "rows with the same '%s' are alike, so it names their clusters: %s%s",
                 inputs->cluster_name, counts, advice_for(inputs));
}

static bool is_found(const TableClusters *table) {
    return table->origin > CLUSTERS_KEY_COLUMN;
}

static void note_found(const Job *job, const Inputs *inputs) {
    const Frame *frames = inputs->frames;
    const Clusters *clusters = &inputs->clusters;
    char counts[256] = "", columns[MAX_NAMED * 72 + 32] = "";
    bool are_identical = false;
    for (int side = 0; side < 2; side++) {
        const TableClusters *table = &clusters->of[side];
        are_identical |= table->origin == CLUSTERS_IDENTICAL_ROWS;
        if (is_found(table))
            snprintf(counts + strlen(counts), sizeof counts - strlen(counts),
                     "%sthe %s %s rows %sas %s", counts[0] ? " and " : "",
                     text_count(frames[side].cells.rows.total).text, inputs_side_name(inputs, side),
                     counts[0] ? "" : "count ", text_count(llrint(table->census.count)).text);
    }
    for (int k = 0; k < clusters->key.count && k < MAX_NAMED; k++)
        snprintf(columns + strlen(columns), sizeof columns - strlen(columns), "%s'%.64s'",
                 k ? ", " : "", frames->encoder->sources[clusters->key.columns[k]].name);
    if (counts[0])
        job_note(job, "%s%s%s, so %s independent draws%s",
                 are_identical ? "rows are repeated" : "rows repeat their values of ",
                 are_identical ? "" : columns,
                 !are_identical && clusters->key.count > MAX_NAMED ? " and others" : "", counts,
                 advice_for(inputs));
}

// A key of one table was found before its arms were set apart, and they may share its values.
static Status check_key_of_arms(Comm comm, uint64_t seed, Inputs *inputs) {
    RowMatrix *first = &inputs->frames[0].cells, *second = &inputs->frames[1].cells;
    bool is_key;
    TRY(clusters_may_be_key(comm, (RowMatrix[]){*first, *second}, false, seed, &is_key));
    if (!is_key)
        first->clusters = second->clusters = NULL, inputs->cluster_name = NULL;
    return STATUS_OK;
}

Status inputs_settle_clusters(Job *job, const InputArguments *arguments, uint64_t seed,
                              Inputs *inputs) {
    Frame *frames = inputs->frames;
    if (arguments->cluster && !inputs->cluster_name)
        return STATUS_OK;
    job_phase(job, "clusters");
    if (inputs->has_arms && inputs->cluster_name && !arguments->cluster)
        TRY(check_key_of_arms(job->comm, seed, inputs));
    const ClusterOrigin given = arguments->cluster ? CLUSTERS_NAMED : CLUSTERS_KEY_COLUMN;
    TRY(clusters_settle(job->comm, frames, given, seed, &inputs->arena, &inputs->clusters));
    note_key_column(job, inputs);
    note_found(job, inputs);
    for (int side = 0; side < 2; side++)
        if (inputs->clusters.of[side].census.count == 1 && frames[side].cells.rows.total > 1)
            job_note(job,
                     "all the %s rows have one value of the cluster '%s', so each counts as a "
                     "draw, and the results hold for that cluster alone",
                     inputs_side_name(inputs, side), inputs->cluster_name);
    return STATUS_OK;
}

double inputs_cluster_row_bytes(const InputArguments *arguments, const Inputs *inputs, int ranks) {
    double rows = 0;
    for (int side = 0; side < 2; side++)
        if (cluster_column(arguments, inputs, side) >= 0)
            rows += (double)divide_up(table_of(inputs, side)->rows.total, ranks);
    return sizeof(uint32_t) * rows;
}

double inputs_cluster_work_bytes(const Inputs *inputs) {
    const int64_t rows = inputs->train.rows.total;
    return clusters_bytes(rows, inputs->test.path ? inputs->test.rows.total : rows,
                          inputs->encoder.source_count);
}

void inputs_fingerprint_clusters(Comm comm, const Inputs *inputs, json_t *fingerprints) {
    if (!fingerprints || !inputs->cluster_name)
        return;
    uint64_t hash = 0;
    for (int side = 0; side < 2; side++) {
        const RowMatrix *cells = &inputs->frames[side].cells;
        hash =
            mix_bits(hash + (cells->clusters ? rows_fingerprint(comm, row_clusters_of(cells)) : 1));
    }
    json_object_set_new(fingerprints, "clusters", json_hex(hash));
}

static json_t *table_to_json(const Inputs *inputs, const TableClusters *table) {
    static const char *const origins[] = {[CLUSTERS_NAMED] = "named",
                                          [CLUSTERS_KEY_COLUMN] = "key column",
                                          [CLUSTERS_IDENTICAL_ROWS] = "identical rows",
                                          [CLUSTERS_REPEATED_COLUMNS] = "repeated columns"};
    if (table->origin == CLUSTERS_NONE)
        return json_null();
    const ClusterKey key = inputs->clusters.key;
    json_t *columns = json_array();
    if (!is_found(table))
        json_array_append_new(columns, json_text(inputs->cluster_name));
    for (int k = 0; k < key.count && table->origin == CLUSTERS_REPEATED_COLUMNS; k++)
        json_array_append_new(columns, json_text(inputs->encoder.sources[key.columns[k]].name));
    return json_pack("{s:s, s:o, s:I, s:f, s:f}", "found", origins[table->origin], "columns",
                     columns, "count", (json_int_t)table->census.count, "size", table->census.size,
                     "design_effect", table->design_effect);
}

json_t *inputs_clusters_to_json(const Inputs *inputs) {
    const TableClusters *of = inputs->clusters.of;
    if (of[0].origin == CLUSTERS_NONE && of[1].origin == CLUSTERS_NONE)
        return json_null();
    return json_pack("{s:o, s:o}", inputs->side_names[0] ? inputs->side_names[0] : "train",
                     table_to_json(inputs, &of[0]),
                     inputs->side_names[1] ? inputs->side_names[1] : "test",
                     table_to_json(inputs, &of[1]));
}
