#include "train/detect/choice.h"

#include "base/text.h"
#include "train/detect/align.h"
#include "train/detect/drift.h"

#include <math.h>
#include <stdio.h>

// Of the training rows, in the column that loses most.
static const double min_hidden_share = 0.005;

// Of an image's pixels, each of which must be blank more often by so many standard errors. Of what
// they lose, others may gain this share.
static const double min_occluded_share = 0.01, min_evidence = 3, max_gained_share = 0.25;

typedef struct {
    char text[WHY_SIZE / 2 - 40];
} Clause;

typedef struct {
    char text[96];
} Subject;

// 'a', or 'a' and 2 more columns. A long name is cut between characters.
static Subject name_columns(const InputLayout *layout, int first, int count) {
    enum { MAX_NAME_BYTES = 48 };
    const char *name = layout->columns[first].name;
    int length = 0;
    while (name[length] && length < MAX_NAME_BYTES)
        length++;
    while (length > 0 && (name[length] & 0xc0) == 0x80)
        length--;
    Subject subject;
    const int used = snprintf(subject.text, sizeof subject.text, "'%.*s'", length, name);
    if (count > 1)
        snprintf(subject.text + used, sizeof subject.text - used, " and %d more column%s",
                 count - 1, count > 2 ? "s" : "");
    return subject;
}

static bool choose_masks(const InputLayout *layout, const Patterns *patterns, bool must_mask,
                         Clause *clause) {
    int count = 0, most = 0;
    for (int h = 0; h < patterns->count; h++) {
        count += patterns->rates[h].hidden_share >= min_hidden_share;
        most = patterns->rates[h].hidden_share > patterns->rates[most].hidden_share ? h : most;
    }
    if (count > 0)
        snprintf(clause->text, sizeof clause->text,
                 "It masks, because the test rows lack %s more often than similar training rows",
                 name_columns(layout, patterns->columns[most], count).text);
    else
        snprintf(clause->text, sizeof clause->text, "%s",
                 must_mask ? "It masks, because --masker asks for that"
                           : "It does not mask, because the test rows lack no more cells than "
                             "similar training rows");
    return count > 0 || must_mask;
}

static void explain_matching(const InputLayout *layout, Drift drift, Clause *clause) {
    const Subject moved =
        name_columns(layout, drift.moved_alone ? drift.column : drift.furthest, drift.moved_count);
    if (drift.needs_matching)
        snprintf(clause->text, sizeof clause->text,
                 "it matches, because %s drifted while related columns stayed, which puts %s of "
                 "the test values off the training rows",
                 moved.text, text_percent(drift.off_share).text);
    else if (drift.moved_alone)
        snprintf(clause->text, sizeof clause->text,
                 "it does not match, because although %s moved while related columns stayed, "
                 "training rows cover most test rows (if that is drift, use --method hybrid)",
                 moved.text);
    else if (drift.moved_count > 0)
        snprintf(clause->text, sizeof clause->text,
                 "it does not match, because the shift in %s may be one of the rows themselves, "
                 "whose labels would then differ too",
                 moved.text);
    else
        snprintf(clause->text, sizeof clause->text,
                 "it does not match, because no column's values have clearly moved");
}

Status choose_for_tables(Comm comm, Arena *arena, TrainingData *data, uint64_t seed,
                         const BinnedPair *pair, const Patterns *patterns, bool must_mask,
                         Choice *choice) {
    SCOPED_ARENA(scratch);
    bool *has_moved = ARENA_ARRAY(&scratch, bool, pair->column_count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    Drift drift = comm.rank == 0 ? drift_find(pair, has_moved) : (Drift){0};
    comm_broadcast(comm, &drift, sizeof drift, 0);
    comm_broadcast(comm, has_moved, pair->column_count, 0);
    Clause masking, matching;
    *choice = (Choice){.masks = choose_masks(&data->layout, patterns, must_mask, &masking),
                       .matches = drift.needs_matching};
    explain_matching(&data->layout, drift, &matching);
    choice->leaves_shift = drift.moved_count > 0 && !choice->matches;
    if (choice->matches)
        TRY(align_columns(comm, seed, pair, has_moved, arena, data, &choice->aligned_count));
    choice->is_all_aligned = choice->matches && choice->aligned_count == drift.moved_count;
    snprintf(choice->why, sizeof choice->why, "%s, and %s%s.", masking.text, matching.text,
             choice->aligned_count > 0 ? "; the model expects the test table's readings there"
                                       : "");
    return STATUS_OK;
}

// For each pixel, the images in which it is missing or black.
static void count_blanks(Comm comm, const InputLayout *layout, const RowMatrix *images,
                         double *blanks) {
    for (int64_t i = 0; i < images->rows.count; i++) {
        const float *value = images->values + i * layout->width;
        for (int p = 0; p < layout->column_count; p++) {
            bool is_blank = true;
            for (int k = 0; k < layout->image.channels; k++, value++)
                is_blank &= !(fabsf(*value) > 0);
            blanks[p] += is_blank;
        }
    }
    comm_reduce_all(comm, blanks, layout->column_count, MPI_DOUBLE, MPI_SUM);
}

// Other images have their marks elsewhere, whereas occluded ones only lose marks.
Status choose_for_images(Comm comm, const TrainingData *data, bool must_mask, Choice *choice) {
    const InputLayout *layout = &data->layout;
    const double n = (double)data->train.matrix.rows.total;
    const double t = (double)data->test.matrix.rows.total;
    SCOPED_ARENA(scratch);
    double *train = ARENA_ARRAY(&scratch, double, layout->column_count);
    double *test = ARENA_ARRAY(&scratch, double, layout->column_count);
    TRY(comm_agree(comm, arena_status(&scratch)));
    count_blanks(comm, layout, &data->train.matrix, train);
    count_blanks(comm, layout, &data->test.matrix, test);
    double lost = 0, gained = 0, marked = 0;
    for (int p = 0; p < layout->column_count; p++) {
        const double gap = test[p] / t - train[p] / n;
        const bool is_real =
            fabs(gap) > min_evidence * proportion_gap_error(train[p] / n, n, test[p] / t, t);
        *(gap > 0 ? &lost : &gained) += is_real ? fabs(gap) : 0;
        marked += 1 - train[p] / n;
    }
    const bool is_occluded = lost > min_occluded_share * marked && gained < max_gained_share * lost;
    *choice = (Choice){.masks = is_occluded || must_mask};
    if (is_occluded)
        snprintf(choice->why, sizeof choice->why,
                 "It masks, because %s of what the training images show is missing or black in the "
                 "test images, and it does not match, which adds nothing to masks on images.",
                 text_percent(lost / marked).text);
    else
        snprintf(choice->why, sizeof choice->why,
                 "It %s, and it does not match, because it cannot tell drift from other content in "
                 "images (if they have drifted, use --method repr).",
                 must_mask ? "masks, because --masker asks for that"
                           : "does not mask, because the test images show no sign of occlusion");
    return STATUS_OK;
}
