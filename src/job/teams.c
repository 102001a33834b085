#include "job/teams.h"

#include <stdlib.h>
#include <string.h>

// The rows that a rank is meant to have. With fewer, a team mostly waits for messages. With more,
// a wave would be long for work that cannot be saved.
static const double FEWEST_ROWS = 4096, MOST_ROWS = 65536;

typedef struct {
    TeamParts parts;
    int ranks;
    int *waiting, waiting_count; // the largest first
    double rows_left;
    int team_count, *teams, *sizes; // of the wave in hand: the parts, and their teams' ranks
} Schedule;

static int largest_first(const void *left, const void *right, void *context) {
    const int a = *(const int *)left, b = *(const int *)right;
    const int64_t *rows = context;
    return rows[a] != rows[b] ? (rows[a] < rows[b]) - (rows[a] > rows[b]) : a - b;
}

// `skips` may be NULL.
static Status schedule_create(TeamParts parts, int ranks, const int64_t *skips, Arena *arena,
                              Schedule *s) {
    *s = (Schedule){.parts = parts,
                    .ranks = ranks,
                    .waiting = ARENA_ARRAY(arena, int, parts.count),
                    .sizes = ARENA_ARRAY(arena, int, min_i64(ranks, parts.count))};
    TRY(arena_status(arena));
    for (int part = 0; part < parts.count; part++) {
        if (skips && skips[part])
            continue;
        s->waiting[s->waiting_count++] = part;
        s->rows_left += (double)parts.rows[part];
    }
    qsort_r(s->waiting, s->waiting_count, sizeof(int), largest_first, (void *)parts.rows);
    return STATUS_OK;
}

static double rows_a_rank(const Schedule *s, int team) {
    return (double)s->parts.rows[s->teams[team]] / s->sizes[team];
}

static void share_out_spare_ranks(Schedule *s, int spare) {
    for (; spare > 0; spare--) {
        int busiest = 0;
        for (int team = 1; team < s->team_count; team++)
            busiest = rows_a_rank(s, team) > rows_a_rank(s, busiest) ? team : busiest;
        if (rows_a_rank(s, busiest) <= FEWEST_ROWS)
            return;
        s->sizes[busiest]++;
    }
}

static bool next_wave(Schedule *s) {
    const double share = clip(s->rows_left / s->ranks, FEWEST_ROWS, MOST_ROWS);
    int spare = s->ranks;
    s->teams = s->waiting;
    for (s->team_count = 0; s->waiting_count > 0; s->waiting++, s->waiting_count--) {
        const double rows = (double)s->parts.rows[*s->waiting];
        const int size = (int)clip(round(rows / share), 1, s->ranks);
        if (size > spare)
            break;
        spare -= s->sizes[s->team_count++] = size;
        s->rows_left -= rows;
    }
    if (s->team_count > 0)
        share_out_spare_ranks(s, spare);
    return s->team_count > 0;
}

Status teams_forecast(TeamParts parts, int ranks, TeamSeconds *of_part, double *seconds) {
    SCOPED_ARENA(scratch);
    Schedule s;
    TRY(schedule_create(parts, ranks, NULL, &scratch, &s));
    for (*seconds = 0; next_wave(&s);) {
        double longest = 0;
        for (int team = 0; team < s.team_count; team++)
            longest = fmax(longest, of_part(parts.context, s.teams[team], s.sizes[team]));
        *seconds += longest;
    }
    return STATUS_OK;
}

double teams_most_rows(TeamParts parts, int ranks) {
    double all = 0, largest = 0;
    for (int part = 0; part < parts.count; part++) {
        all += (double)parts.rows[part];
        largest = fmax(largest, (double)parts.rows[part]);
    }
    return ceil(clip(1.5 * clip(all / ranks, FEWEST_ROWS, MOST_ROWS), largest / ranks, largest));
}

typedef struct {
    Job *job;
    const char *phase;
    TeamTurn *turn;
    TeamParts parts;
    int64_t record_bytes;
    char *records;
    int64_t *is_done; // [count]
    int64_t *on_all;  // 1 + the part whose own state is in the checkpoint, or 0
    double done_rows, all_rows;
} Progress;

// A job with a checkpoint stops between waves, where it can be saved.
static bool pass_on_progress(void *context, const char *phase, double fraction) {
    (void)phase, (void)fraction;
    const Progress *p = context;
    const Listener *listener = &p->job->listener;
    return listener->progress && !p->job->checkpoint.path &&
           listener->progress(listener->context, p->phase, p->done_rows / p->all_rows);
}

static Status finish_wave(Progress *p, const int *parts, int count, const char *records) {
    for (int team = 0; team < count; team++) {
        memcpy(p->records + parts[team] * p->record_bytes, records + team * p->record_bytes,
               p->record_bytes);
        p->is_done[parts[team]] = true;
        p->done_rows += (double)p->parts.rows[parts[team]];
    }
    *p->on_all = 0;
    return job_step(p->job, p->done_rows / p->all_rows);
}

static Status run_on_all_ranks(Progress *p, int part) {
    Job *job = p->job;
    SCOPED_ARENA(scratch);
    char *record = ARENA_ARRAY(&scratch, char, p->record_bytes);
    TRY(comm_agree(job->comm, arena_status(&scratch)));
    *p->on_all = 1 + part;
    {
        SCOPED_STATE(state, job);
        TRY(p->turn(p->parts.context, job->comm, job, part, record));
    }
    checkpoint_stop_resuming(&job->checkpoint);
    job_phase(job, p->phase);
    comm_broadcast(job->comm, record, p->record_bytes, 0);
    return finish_wave(p, &part, 1, record);
}

static Status run_in_teams(Progress *p, const Schedule *s) {
    const Comm all = p->job->comm;
    SCOPED_ARENA(scratch);
    // The last is for the ranks that are idle.
    char *records = arena_alloc(&scratch, s->team_count + 1, p->record_bytes);
    TRY(comm_agree(all, arena_status(&scratch)));
    int team = 0;
    bool are_alone = true;
    for (int t = 0, end = 0; t < s->team_count; t++) {
        end += s->sizes[t];
        team += all.rank >= end;
        are_alone &= s->sizes[t] == 1;
    }
    const bool is_idle = team == s->team_count;
    SCOPED(comm_free) Comm own = {.mpi = MPI_COMM_NULL};
    if (!are_alone)
        own = comm_split(all, is_idle ? team + all.rank : team);
    Job job = {.comm = are_alone ? comm_wrap(MPI_COMM_SELF) : own,
               .listener = {.progress = pass_on_progress, .context = p},
               .spool_file = p->job->spool_file};
    char *record = records + team * p->record_bytes;
    TRY(p->turn(p->parts.context, all, &job, is_idle ? -1 : s->teams[team], record));
    if (job.comm.rank > 0)
        memset(record, 0, p->record_bytes);
    comm_reduce_all(all, records, s->team_count * p->record_bytes / 8, MPI_UINT64_T, MPI_BOR);
    return finish_wave(p, s->teams, s->team_count, records);
}

Status teams_run(Job *job, TeamParts parts, TeamTurn *turn, int64_t record_bytes, void *records,
                 Arena *arena) {
    if (parts.count == 0)
        return STATUS_OK;
    Progress p = {job,
                  job->current ? job->current->name : "teams",
                  turn,
                  parts,
                  record_bytes,
                  records,
                  .is_done = ARENA_ARRAY(arena, int64_t, parts.count),
                  .on_all = ARENA_ARRAY(arena, int64_t, 1)};
    TRY(comm_agree(job->comm, arena_status(arena)));
    TRY(job_keep(job, "teams/records", VALUE_INT64, parts.count * record_bytes / 8, records));
    TRY(job_keep(job, "teams/done", VALUE_INT64, parts.count, p.is_done));
    TRY(job_keep_cursor(job, "teams/on_all", parts.count, p.on_all));
    for (int part = 0; part < parts.count; part++) {
        p.all_rows += (double)parts.rows[part];
        p.done_rows += p.is_done[part] ? (double)parts.rows[part] : 0;
    }
    // Its state must not be restored into another part, whatever the ranks are now.
    if (*p.on_all > 0)
        TRY(run_on_all_ranks(&p, (int)*p.on_all - 1));
    SCOPED_ARENA(scratch);
    Schedule s;
    TRY(comm_agree(job->comm, schedule_create(parts, job->comm.size, p.is_done, &scratch, &s)));
    while (next_wave(&s)) {
        const bool is_large =
            s.sizes[0] == job->comm.size && (double)parts.rows[s.teams[0]] > MOST_ROWS / 2;
        TRY(is_large ? run_on_all_ranks(&p, s.teams[0]) : run_in_teams(&p, &s));
    }
    return STATUS_OK;
}
