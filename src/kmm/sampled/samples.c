#include "kmm/sampled/samples.h"

enum { DRAWS_PER_ROUND = 1 << 18 };

static void draw(const KmmPlan *plan, int64_t sample, int64_t *rows) {
    Random random = random_stream(random_key(plan->seed, "samples"), sample);
    for (int64_t i = 0; i < plan->sample_size; i++)
        rows[i] = random_below(&random, plan->n_train);
}

static Status count_draws(const Task *task, int64_t *times_drawn) {
    const KmmPlan *plan = task->plan;
    const int64_t each = divide_up(DRAWS_PER_ROUND, plan->sample_size);
    const int64_t max_draws = min_i64(each, plan->samples) * plan->sample_size;
    SCOPED_ARENA(scratch);
    int64_t *rows = ARENA_ARRAY(&scratch, int64_t, max_draws);
    int64_t *ones = ARENA_ARRAY(&scratch, int64_t, max_draws);
    TRY(comm_agree(task->comm, arena_status(&scratch)));
    for (int64_t i = 0; i < max_draws; i++)
        ones[i] = 1;
    for (int64_t first = 0; first < plan->samples; first += each * task->comm.size) {
        const RowRange own =
            range_of_rank(task->comm, min_i64(each * task->comm.size, plan->samples - first));
        for (int64_t i = 0; i < own.count; i++)
            draw(plan, first + own.first + i, rows + i * plan->sample_size);
        TRY(rows_scatter_add(task->comm, plan->n_train, 1, rows, ones,
                             (int)(own.count * plan->sample_size), times_drawn));
    }
    return STATUS_OK;
}

Status samples_prepare(const Task *task, Arena *arena, Samples *samples) {
    const KmmPlan *plan = task->plan;
    const RowRange own = task->train->rows;
    *samples = (Samples){.plan = plan, .count = plan->samples};
    if (!draws_with_replacement(plan))
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    int64_t *times_drawn = ARENA_ARRAY(&scratch, int64_t, own.count), *found = times_drawn;
    TRY(comm_agree(task->comm, arena_status(&scratch)));
    TRY(count_draws(task, times_drawn));
    int64_t count = 0;
    for (int64_t i = 0; i < own.count; i++)
        if (times_drawn[i] == 0)
            found[count++] = own.first + i;

    const RowRange held = {comm_sum_i64(task->comm, count), comm_sum_below(task->comm, count),
                           count};
    samples->undrawn_range = range_of_rank(task->comm, held.total);
    samples->undrawn = ARENA_ARRAY(arena, int64_t, samples->undrawn_range.count);
    TRY(comm_agree(task->comm, arena_status(arena)));
    samples->extra_count = divide_up(held.total, plan->sample_size);
    samples->count += samples->extra_count;
    return rows_redistribute(task->comm, sizeof *found, held, found, samples->undrawn_range,
                             samples->undrawn);
}

int samples_size(const Samples *samples, int64_t sample) {
    const KmmPlan *plan = samples->plan;
    return (int)(draws_with_replacement(plan)
                     ? plan->sample_size
                     : range_of_part(plan->n_train, sample, plan->samples).count);
}

static void list_parts(const KmmPlan *plan, int64_t first, int64_t count, int64_t *rows) {
    const Permutation order = permutation_make(random_key(plan->seed, "parts"), plan->n_train);
    const int64_t start = range_of_part(plan->n_train, first, plan->samples).first;
    const int64_t end = range_of_part(plan->n_train, first + count, plan->samples).first;
    permutation_list(&order, start, end - start, rows);
}

// Undrawn rows are dealt in a random order, since files are often sorted.
static Status place_undrawn(Comm comm, const Samples *samples, int64_t first, int64_t count,
                            int64_t *rows) {
    const KmmPlan *plan = samples->plan;
    const int64_t total = samples->undrawn_range.total, max = count * plan->sample_size;
    SCOPED_ARENA(scratch);
    int64_t *wanted = ARENA_ARRAY(&scratch, int64_t, max);
    int64_t *slots = ARENA_ARRAY(&scratch, int64_t, max);
    int64_t *fetched = ARENA_ARRAY(&scratch, int64_t, max);
    TRY(comm_agree(comm, arena_status(&scratch)));
    const Permutation order = permutation_make(random_key(plan->seed, "undrawn"), total);
    int found = 0;
    for (int64_t sample = max_i64(first, plan->samples); sample < first + count; sample++) {
        const RowRange dealt = range_of_part(total, sample - plan->samples, samples->extra_count);
        for (int64_t i = 0; i < dealt.count; i++) {
            slots[found] = (sample - first) * plan->sample_size + i;
            wanted[found++] = permutation_at(&order, dealt.first + i);
        }
    }
    const RowSource list = {
        .rows = samples->undrawn_range, .row_bytes = sizeof(int64_t), .data = samples->undrawn};
    TRY(rows_fetch(comm, list, wanted, found, fetched));
    for (int i = 0; i < found; i++)
        rows[slots[i]] = fetched[i];
    return STATUS_OK;
}

Status samples_list(Comm comm, const Samples *samples, int64_t first, int64_t count,
                    int64_t *rows) {
    const KmmPlan *plan = samples->plan;
    if (!draws_with_replacement(plan)) {
        list_parts(plan, first, count, rows);
        return STATUS_OK;
    }
    for (int64_t i = 0; i < count; i++)
        draw(plan, first + i, rows + i * plan->sample_size);
    if (!comm_any(comm, count > 0 && first + count > plan->samples))
        return STATUS_OK;
    return place_undrawn(comm, samples, first, count, rows);
}
