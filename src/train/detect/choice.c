#include "train/detect/choice.h"

#include "base/text.h"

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

Choice choose_for_tables(const TrainingData *data, const Patterns *patterns, bool must_mask) {
    const DriftedColumns drifted = data->drifted;
    Clause masking;
    Choice choice = {.masks = choose_masks(&data->layout, patterns, must_mask, &masking)};
    if (drifted.count > 0)
        snprintf(choice.why, sizeof choice.why,
                 "%s, and it realigns %s, as --drifted asks; the model expects the test table's "
                 "readings there.",
                 masking.text, name_columns(&data->layout, drifted.of->column, drifted.count).text);
    else
        snprintf(choice.why, sizeof choice.why, "%s, and it takes all readings at face value.",
                 masking.text);
    return choice;
}

// For each pixel, the images in which it is missing or black.
static void count_blanks(Comm comm, const InputLayout *layout, const RowMatrix *images,
                         double *blanks) {
    for (int64_t i = 0; i < images->rows.count; i++) {
        const float *value = matrix_rows(images, i, 1);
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
