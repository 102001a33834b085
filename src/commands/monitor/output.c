// --out: a row for each window.
#include "commands/monitor/monitor.h"

enum { NAME, ROWS, ALARM, P_VALUE, MMD2, COLUMNS, LABELLED, UNFAMILIAR, CHANGED, CAUSE, BANDS };
enum { BAND_FIELDS = 4, MAX_FIELDS = BANDS + BAND_FIELDS * WATCHED_MEAN };

typedef union {
    double number;
    int64_t integer;
    const char *text;
} Field;

// Those that have an alarm.
static const char *join_columns(const Monitoring *monitoring, const WindowShift *shift,
                                Arena *arena) {
    const char *list = NULL;
    for (int k = 0; k < shift->leading_count && shift->leading[k].has_alarm; k++)
        list = arena_printf(arena, "%s%s%s", list ? list : "", list ? ", " : "",
                            monitored_column(monitoring, shift->leading[k].column));
    return list;
}

static void fill_row(const Monitoring *monitoring, int window, Arena *arena, Field *row) {
    const WindowFinding *finding = watch_finding(&monitoring->watch, window);
    const WindowMetrics *metrics = &finding->metrics;
    row[NAME].text = monitoring->windows[1].names[window];
    row[ROWS].integer = monitoring->windows[1].rows[window];
    row[ALARM].integer = finding->shift.has_alarm;
    row[P_VALUE].number = finding->shift.p_value;
    row[MMD2].number = finding->shift.mmd2;
    row[COLUMNS].text = join_columns(monitoring, &finding->shift, arena);
    row[LABELLED].integer = metrics->labelled;
    row[UNFAMILIAR].number = metrics->strange;
    row[CHANGED].number =
        metrics->label == LABEL_UNKNOWN ? NAN : (double)(metrics->label == LABEL_CHANGED);
    row[CAUSE].text = arena_printf(arena, "%s", text_choice(CAUSE_NAMES, metrics->cause).text);
    row += BANDS;
    for (Watched m = first_watched(&monitoring->scoring); m < end_watched(&monitoring->scoring);
         m++, row += BAND_FIELDS) {
        const Band band = metrics->bands[m];
        row[0].number = band.forecast, row[1].number = band.low, row[2].number = band.high;
        row[3].number = band.realised;
    }
}

Status monitoring_write(Run *run, const void *state) {
    const Monitoring *monitoring = state;
    const Scoring *scoring = &monitoring->scoring;
    if (!monitoring->arguments.out)
        return STATUS_OK;
    job_phase(&run->job, "write");
    OutputColumn columns[MAX_FIELDS] = {{"name", .type = CELL_TEXT},
                                        {"rows", .type = CELL_INTEGER},
                                        {"alarm", .type = CELL_INTEGER},
                                        {"p_value", .type = CELL_DOUBLE},
                                        {"mmd2", .type = CELL_DOUBLE},
                                        {"columns", .type = CELL_TEXT},
                                        {"labelled", .type = CELL_INTEGER},
                                        {"unfamiliar", .type = CELL_DOUBLE},
                                        {"label_changed", .type = CELL_DOUBLE},
                                        {"cause", .type = CELL_TEXT}};
    SCOPED_ARENA(scratch);
    int count = monitoring_has_scores(monitoring) ? BANDS : LABELLED;
    for (Watched m = first_watched(scoring); m < end_watched(scoring) && count >= BANDS; m++)
        for (int k = 0; k < BAND_FIELDS; k++)
            columns[count++] =
                (OutputColumn){arena_printf(&scratch, "%s_%s", watched_key(m).text,
                                            text_choice("forecast|low|high|realised", k).text),
                               .type = CELL_DOUBLE};
    const RowRange own = range_of_rank(run->job.comm, monitoring->windows[1].count);
    Field *rows = arena_alloc(&scratch, own.count, sizeof(Field[MAX_FIELDS]));
    for (int64_t i = 0; i < own.count && rows; i++)
        fill_row(monitoring, (int)(own.first + i), &scratch, rows + i * MAX_FIELDS);
    TRY(comm_agree(run->job.comm, arena_status(&scratch)));
    Cells cells[MAX_FIELDS];
    for (int k = 0; k < count; k++)
        cells[k] = (Cells){rows + k, MAX_FIELDS};
    TablePlan file = run_output(run, monitoring->arguments.out, &monitoring->arguments.inputs);
    file.total_rows = own.total;
    file.column_count = count;
    file.columns = columns;
    return table_write_with_id(&run->job, &file, cells, (IdColumn){.column = -1});
}
