// The means that the weights aim at: those of the test rows, after trimming.
#include "kmm/learned/setup.h"

#include "kmm/learned/trimming.h"
#include "kmm/means.h"
#include "stats/fixed_sum.h"

// Adds the loaded tile's rows to the sums of their shards.
static void add_by_shard(const Task *task, const Design *design, int64_t first, int count,
                         const double *parts, double *sums) {
    const KmmPlan *plan = task->plan;
    if (plan->shards == 1) {
        design_add_sums(design, count, parts, sums);
        return;
    }
    const Permutation order = shard_order(plan);
    int64_t shards[TILE_ROWS];
    permutation_list(&order, task->test->rows.first + first, count, shards);
    for (int i = 0; i < count; i++)
        shards[i] = range_owner(plan->n_test, shards[i], plan->shards);
    for (int next = 0; next < count; next++) {
        const int64_t shard = shards[next];
        if (shard < 0)
            continue;
        double weights[TILE_ROWS];
        for (int i = 0; i < count; i++) {
            weights[i] = shards[i] == shard ? parts[i] : 0;
            shards[i] = shards[i] == shard ? -1 : shards[i];
        }
        design_add_sums(design, count, weights, sums + shard * design->raw_size);
    }
}

// Shards are averaged by their rows, so each one's gap from the whole table's mean is scaled by its
// weight for a row. That also serves a shard of no weight.
static double finish_targets(const KmmPlan *plan, const Design *design, const double *sums,
                             double *targets) {
    const int64_t size = design->size;
    double total = 0;
    for (int64_t shard = 0; shard < plan->shards; shard++) {
        design_sums_from_raw(design, sums + shard * design->raw_size, targets + shard * size);
        total += targets[shard * size];
    }
    for (int64_t k = size - 1; k >= 0; k--) {
        double mean = 0;
        for (int64_t shard = 0; shard < plan->shards; shard++)
            mean += targets[shard * size + k] / total;
        for (int64_t shard = 0; shard < plan->shards; shard++) {
            double *target = targets + shard * size;
            const double expected =
                total * (double)shard_at(plan, shard).count / (double)plan->n_test;
            target[k] = mean + (target[k] - mean * target[0]) / expected;
        }
    }
    return total;
}

Status find_targets(const Task *task, const LearnedSetup *setup, double *share_left_out) {
    const Design *design = &setup->design;
    SCOPED_ARENA(scratch);
    FixedSums sums = fixed_sums_alloc(&scratch, task->plan->shards * design->raw_size, false);
    Trimming trimming;
    TRY(trimming_find(task, setup, &scratch, &trimming));
    const LearnedRows rows = learned_rows_of(task->test);
    for (int64_t first = 0, count; first < rows.count; first += count) {
        count = tile_load(design->tile, rows, first);
        double parts[TILE_ROWS];
        trimming_parts(&trimming, first, (int)count, parts);
        for (int i = 0; i < count; i++)
            parts[i] *= row_weight(task->test, first + i);
        add_by_shard(task, design, first, (int)count, parts, sums.values);
        fixed_sums_carry(&sums, count);
        if (first % (1 << 18) < count)
            job_progress(task->job, (double)first / (double)rows.count);
    }
    fixed_sums_finish(task->comm, &sums);
    const double total = finish_targets(task->plan, design, sums.values, setup->targets);
    *share_left_out = fmax(0, 1 - total / (double)task->plan->n_test);
    return STATUS_OK;
}
