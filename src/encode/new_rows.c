#include "encode/new_rows.h"

#include "encode/respell.h"

static void warn_about_unknown_cells(const Job *job, const Encoder *encoder, const Blanks *blanks,
                                     const Table *table, const int64_t *unknown) {
    const Comm comm = job->comm;
    const double notable_share = 0.01, rows = (double)table->rows.total;
    int worst = 0, columns = 0;
    for (int s = 0; s < encoder->source_count; s++) {
        columns += unknown[s] > 0;
        worst = unknown[s] > unknown[worst] ? s : worst;
    }
    if (columns == 0)
        return;
    Blanks own = blanks[worst];
    comm_broadcast(comm, &own, sizeof own,
                   (int)comm_min(comm, own.unseen > 0 ? comm.rank : comm.size));
    const SourceColumn *source = &encoder->sources[worst];
    const double share = (double)unknown[worst] / rows;
    (share > notable_share ? job_warn : job_note)(
        job,
        "%s: column '%s'%s has %s that the model never saw, such as '%s', in %s cell%s (%s of the "
        "rows), and it takes those as missing; check that they are written as in training",
        table->path, source->name, columns > 1 ? ", among others," : "",
        source->type == COLUMN_TEXT ? "levels" : "fill values", own.first_unseen.text,
        text_count(unknown[worst]).text, unknown[worst] > 1 ? "s" : "", text_percent(share).text);
}

static void warn_about_doubtful_cells(const Job *job, const Encoder *encoder, const Blanks *blanks,
                                      const Table *table, const int64_t *doubtful) {
    const Comm comm = job->comm;
    int worst = 0;
    for (int s = 0; s < encoder->source_count; s++)
        worst = doubtful[s] > doubtful[worst] ? s : worst;
    const double share = (double)doubtful[worst] / (double)table->rows.total;
    if (doubtful[worst] < FILL_REPEATED || share <= 0.02)
        return;
    Blanks own = blanks[worst];
    comm_broadcast(comm, &own, sizeof own,
                   (int)comm_min(comm, own.doubtful > 0 ? comm.rank : comm.size));
    job_warn(job,
             "%s: column '%s' holds values such as %.10g in %s of the rows, beyond all that the "
             "model saw; if they stand for missing cells, name them in --na",
             table->path, encoder->sources[worst].name, own.first_doubtful,
             text_percent(share).text);
}

static void warn_about_empty_columns(const Job *job, const Encoder *encoder, const Table *table,
                                     const int64_t *missing) {
    // In a handful of rows, a column may well be empty by chance.
    enum { FEWEST_ROWS = 20 };
    int first = 0, empty = 0;
    for (int s = 0; s < encoder->source_count; s++)
        if (missing[s] == table->rows.total && empty++ == 0)
            first = s;
    if (empty > 0 && table->rows.total >= FEWEST_ROWS && encoder->purpose != ENCODE_PIXELS)
        job_warn(job,
                 "%s: column '%s'%s is missing in every row; unless the model was made for "
                 "such rows, check the step that wrote it",
                 table->path, encoder->sources[first].name, empty > 1 ? ", among others," : "");
}

Status new_rows_read_flags(const Job *job, const Encoder *encoder, const Table *table) {
    for (const SourceColumn *s = encoder->sources; s < encoder->sources + encoder->source_count;
         s++) {
        const bool is_flag = s->type == COLUMN_BOOLEAN ||
                             (s->type == COLUMN_NUMBER && s->usual[0] == -code_distance(0, 1) &&
                              s->usual[1] == 1 + code_distance(0, 1));
        const int column = is_flag ? table_find(table, s->name) : -1;
        if (column >= 0 && table->columns[column].type == COLUMN_TEXT)
            TRY(read_words_as_booleans(job, table, column));
    }
    return STATUS_OK;
}

Status new_rows_tell(const Job *job, const Table *table, const Blanks *blanks, Arena *arena,
                     Frame *frame) {
    const Encoder *encoder = frame->encoder;
    const int64_t count = encoder->source_count;
    int64_t *missing = ARENA_ARRAY(arena, int64_t, 3 * count);
    TRY(comm_agree(job->comm, arena_status(arena)));
    int64_t *unseen = missing + count, *doubtful = unseen + count;
    for (int s = 0; s < count; s++) {
        missing[s] = blanks[s].missing, unseen[s] = blanks[s].unseen;
        doubtful[s] = blanks[s].doubtful;
    }
    comm_reduce_all(job->comm, missing, 3 * count, MPI_INT64_T, MPI_SUM);
    frame->unknown_cells = unseen;
    warn_about_unknown_cells(job, encoder, blanks, table, unseen);
    warn_about_doubtful_cells(job, encoder, blanks, table, doubtful);
    warn_about_empty_columns(job, encoder, table, missing);
    return STATUS_OK;
}
