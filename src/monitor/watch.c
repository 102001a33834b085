#include "monitor/watch.h"

#include "comm/matrix.h"
#include "comm/memory.h"
#include "comm/split.h"
#include "job/teams.h"

// With so many windows in the reference, the trees are judged on windows that they have not seen.
enum { MIN_FOLDED_WINDOWS = 2 * CALIBRATION_FOLDS };

typedef struct {
    const WatchPlan *plan;
    Profiler profiler;
    RowProfile reference;
    Forecaster forecaster;
    Yardstick yardstick;
    Shocks shocks;
    // Of the table in hand.
    int side;
    RowSplit split;
    const int *window_of_part; // of the reference
} Watcher;

static ScoredTable scored_table(const WatchPlan *plan, int side) {
    return (ScoredTable){plan->scoring, plan->frames[side].cells, plan->values[side],
                         plan->windows[side].of_row, side == 0};
}

static int reference_fold(const WatchPlan *plan, int window) {
    return plan->windows[0].count >= MIN_FOLDED_WINDOWS ? window : FOLD_BY_CELLS;
}

// Collective over all ranks. One that has no window gets no rows.
static Status take_window(const Watcher *watcher, const Job *team, int window, Arena *arena,
                          ScoredTable *rows) {
    const ScoredTable table = scored_table(watcher->plan, watcher->side);
    const size_t bytes = table.scoring ? (score_count(table.scoring) + 1) * sizeof(double) : 0;
    Part part;
    double share;
    *rows = (ScoredTable){.scoring = table.scoring, .is_reference = table.is_reference};
    TRY(split_part(&watcher->split, window, team->comm, arena, &part));
    TRY(part_take_matrix(&part, &table.cells, (PartRoom){.file = team->spool_file}, arena,
                         &rows->cells, &share));
    return part_take(&part, bytes, table.values, arena, &rows->values);
}

typedef struct {
    WindowOutlook outlook;
    Gauge gauges[];
} Precedent;

static Status study_precedent(const Watcher *watcher, Comm team, const ScoredTable *rows,
                              int window, Precedent *precedent) {
    const Profiler *profiler = &watcher->profiler;
    SCOPED_ARENA(scratch);
    RowProfile own;
    TRY(profile_take(team, profiler, &rows->cells, rows->is_reference, &scratch, &own));
    const RowProfile rest = profile_without(profiler, &watcher->reference, &own, &scratch);
    TRY(comm_agree(team, arena_status(&scratch)));
    gauges_measure(profiler, &own, &rest, precedent->gauges);
    return rows->scoring ? forecaster_look(team, &watcher->forecaster, rows,
                                           reference_fold(watcher->plan, window), CELLS_SOUND,
                                           &precedent->outlook)
                         : STATUS_OK;
}

// An empty column counts too.
static Status find_constants(Comm comm, const RowMatrix *rows, bool *is_constant) {
    SCOPED_ARENA(scratch);
    float *min = ARENA_ARRAY(&scratch, float, rows->width),
          *max = ARENA_ARRAY(&scratch, float, rows->width);
    TRY(comm_agree(comm, arena_status(&scratch)));
    for (int c = 0; c < rows->width; c++)
        min[c] = INFINITY, max[c] = -INFINITY;
    widen_to_columns(comm, rows, min, max);
    for (int c = 0; c < rows->width; c++)
        is_constant[c] = min[c] >= max[c];
    return STATUS_OK;
}

// One value is a fault where the reference seldom has it. Where it often does, or where the values
// only lie close together, the window may just hold one kind of row.
static Status judge_cells(const Watcher *watcher, Comm team, const RowMatrix *cells,
                          const RowProfile *own, const Gauge *gauges, const ColumnMark *marks,
                          CellTrust *trust) {
    SCOPED_ARENA(scratch);
    bool *is_constant = ARENA_ARRAY(&scratch, bool, cells->width);
    TRY(comm_agree(team, arena_status(&scratch)));
    TRY(find_constants(team, cells, is_constant));
    *trust = CELLS_SOUND;
    for (int c = 0; c < cells->width && *trust != CELLS_BROKEN; c++) {
        if (!marks[c].has_alarm)
            continue;
        const bool is_stuck = column_is_stuck(own, &watcher->reference, c);
        if (column_is_unpaired(&watcher->profiler, &watcher->reference, gauges, c) ||
            (is_stuck && is_constant[c] && watcher->profiler.is_continuous[c]))
            *trust = CELLS_BROKEN;
        else if (is_stuck)
            *trust = CELLS_SUSPECT;
    }
    return STATUS_OK;
}

static Status study_window(const Watcher *watcher, Comm team, const ScoredTable *rows,
                           WindowFinding *finding) {
    const Profiler *profiler = &watcher->profiler;
    SCOPED_ARENA(scratch);
    Gauge *gauges = ARENA_ARRAY(&scratch, Gauge, gauge_count(profiler));
    RowProfile own;
    TRY(profile_take(team, profiler, &rows->cells, rows->is_reference, &scratch, &own));
    gauges_measure(profiler, &own, &watcher->reference, gauges);
    finding->shift = alarm_judge(&watcher->yardstick, own.rows, gauges, finding->marks);
    if (!rows->scoring)
        return STATUS_OK;
    CellTrust trust = CELLS_SOUND;
    if (finding->shift.has_alarm)
        TRY(judge_cells(watcher, team, &rows->cells, &own, gauges, finding->marks, &trust));
    WindowOutlook outlook;
    TRY(forecaster_look(team, &watcher->forecaster, rows, FOLD_BY_CELLS, trust, &outlook));
    finding->metrics = bands_conclude(&watcher->forecaster, &watcher->shocks, &outlook);
    return STATUS_OK;
}

static Status take_turn(const void *context, Comm all, Job *team, int part, void *record) {
    const Watcher *watcher = context;
    const int window = watcher->side == 0 && part >= 0 ? watcher->window_of_part[part] : part;
    SCOPED_ARENA(scratch);
    ScoredTable rows;
    TRY(take_window(watcher, team, window, &scratch, &rows));
    return comm_agree(all, part < 0 ? STATUS_OK
                           : watcher->side == 0
                               ? study_precedent(watcher, team->comm, &rows, window, record)
                               : study_window(watcher, team->comm, &rows, record));
}

static Status run_teams(Job *job, Watcher *watcher, int side, TeamParts parts, int64_t record_bytes,
                        void *records) {
    const Windows *windows = &watcher->plan->windows[side];
    SCOPED_ARENA(scratch);
    SCOPED_STATE(state, job);
    watcher->side = side;
    TRY(split_rows(job->comm, watcher->plan->frames[side].cells.rows, windows->of_row,
                   windows->count, &scratch, &watcher->split));
    return teams_run(job, parts, take_turn, record_bytes, records, &scratch);
}

static int64_t precedent_bytes(int gauges) {
    return round_up((int64_t)(sizeof(Precedent) + gauges * sizeof(Gauge)), 8);
}

// Each window of the reference is held against the rest of it.
static Status learn_from_precedents(Job *job, Watcher *watcher, Arena *arena) {
    const Windows *windows = &watcher->plan->windows[0];
    const int64_t width = gauge_count(&watcher->profiler), bytes = precedent_bytes((int)width);
    SCOPED_ARENA(scratch);
    int *chosen = ARENA_ARRAY(&scratch, int, windows->count), count = 0;
    int64_t *rows = ARENA_ARRAY(&scratch, int64_t, windows->count);
    char *records = arena_alloc(&scratch, windows->count, bytes);
    Gauge *gauges = ARENA_ARRAY(&scratch, Gauge, windows->count * width);
    WindowOutlook *outlooks = ARENA_ARRAY(&scratch, WindowOutlook, windows->count);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    for (int w = 0; w < windows->count; w++) {
        rows[count] = windows->rows[w];
        chosen[count] = w;
        count += fmin((double)windows->rows[w],
                      watcher->reference.rows - (double)windows->rows[w]) >= MIN_WINDOW_ROWS;
    }
    watcher->window_of_part = chosen;
    if (count > 0)
        TRY(run_teams(job, watcher, 0, (TeamParts){count, rows, watcher}, bytes, records));
    for (int w = 0; w < count; w++) {
        const Precedent *precedent = (const Precedent *)(records + w * bytes);
        memcpy(gauges + w * width, precedent->gauges, width * sizeof *gauges);
        outlooks[w] = precedent->outlook;
    }
    watcher->yardstick = yardstick_create(gauges, count, (int)width, arena);
    watcher->shocks = shocks_measure(&watcher->forecaster.reference, outlooks, count);
    return comm_agree(job->comm, arena_status(arena));
}

static Status study_reference(Job *job, Watcher *watcher, Arena *arena) {
    const WatchPlan *plan = watcher->plan;
    TRY(comm_agree(job->comm, memory_reserve_blas()));
    TRY(profiler_create(job, plan->frames,
                        plan->windows[0].count > 1 ? plan->windows[0].of_row : NULL, plan->seed,
                        arena, &watcher->profiler));
    TRY(profile_take(job->comm, &watcher->profiler, &plan->frames[0].cells, true, arena,
                     &watcher->reference));
    if (plan->scoring) {
        const ScoredTable table = scored_table(plan, 0);
        bool *is_placeholder = ARENA_ARRAY(arena, bool, table.cells.width);
        TRY(comm_agree(job->comm, arena_status(arena)));
        // A column that has one value throughout the test table may only stand in for what is not
        // yet known, and may give the label away in the reference.
        TRY(find_constants(job->comm, &plan->frames[1].cells, is_placeholder));
        const CalibrationPlan fit = {&table, &watcher->profiler,
                                     reference_fold(plan, FOLD_BY_WINDOW), is_placeholder,
                                     plan->seed};
        TRY(forecaster_fit(job, &fit, plan->windows[0].count, arena, &watcher->forecaster));
    }
    return learn_from_precedents(job, watcher, arena);
}

static int64_t finding_bytes(int width) {
    return round_up((int64_t)(sizeof(WindowFinding) + width * sizeof(ColumnMark)), 8);
}

Status watch_run(Job *job, const WatchPlan *plan, Arena *arena, Watch *watch) {
    const Windows *windows = &plan->windows[1];
    SCOPED_ARENA(scratch);
    Watcher watcher = {.plan = plan};
    job_phase(job, "reference");
    Job unsaved = {.comm = job->comm, .spool_file = job->spool_file};
    // A job with a checkpoint stops only where it can be saved.
    if (!job->checkpoint.path)
        unsaved.listener = job->listener;
    job_phase(&unsaved, "reference");
    TRY(study_reference(&unsaved, &watcher, &scratch));
    *watch = (Watch){.reference_windows = watcher.yardstick.windows,
                     .is_ranked = yardstick_ranks(&watcher.yardstick),
                     .finding_bytes = finding_bytes(plan->frames->cells.width)};
    for (Watched metric = 0; metric < WATCHED_MEAN && plan->scoring; metric++)
        watch->reference_metrics[metric] =
            metric_in_units(plan->scoring, metric, watcher.forecaster.reference.of[metric]);
    watch->findings = arena_alloc(arena, windows->count, watch->finding_bytes);
    TRY(comm_agree(job->comm, arena_status(arena)));
    job_phase(job, "windows");
    return run_teams(job, &watcher, 1, (TeamParts){windows->count, windows->rows, &watcher},
                     watch->finding_bytes, watch->findings);
}

WatchBytes watch_bytes(const WatchPlan *plan, const int64_t table_rows[2], int width, int ranks) {
    const int outcomes = plan->scoring ? outcome_count(plan->scoring) : 0;
    const double n = (double)divide_up(table_rows[0], ranks), gauges = GAUGE_KINDS * width + 1;
    double in_hand = 0;
    for (int side = 0; side < 2; side++)
        in_hand = fmax(in_hand, teams_most_rows((TeamParts){plan->windows[side].count,
                                                            plan->windows[side].rows, NULL},
                                                ranks));
    WatchBytes bytes = {.rows = SPLIT_ROW_BYTES * fmax(n, (double)divide_up(table_rows[1], ranks)) +
                                in_hand * (outcomes > 0 ? 12.0 * outcomes + 80 : 16),
                        .work =
                            2.0 * plan->windows[0].count * (double)precedent_bytes((int)gauges) +
                            plan->windows[1].count * (double)finding_bytes(width) + 16e6,
                        .spooled = 4.0 * width * in_hand};
    if (outcomes == 0)
        return bytes;
    const EnsembleBytes trees = forest_bytes((double)table_rows[0], 1, width, 1, ranks);
    bytes.rows = fmax(bytes.rows, n * (CALIBRATION_ROW_BYTES + 4 * outcomes));
    bytes.work +=
        trees.work + 8.0 * square(fmin(MAX_LINEAR_TERMS, 32.0 * width)) * (1 + fmin(outcomes, 16));
    bytes.spooled = fmax(bytes.spooled, trees.spooled);
    return bytes;
}
