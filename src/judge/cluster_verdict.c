#include "judge/cluster_verdict.h"

#include "stats/distributions.h"

#include <stdio.h>

// In the estimate's standard errors. The measure falls short of the real bias, part of which it
// takes for the effect.
static const double NOTABLE_BIAS = 0.5;

// In the bias's own. Less is asked where the shares are plainly uneven, and could be balanced.
static const double BEYOND_CHANCE = 2.5, IF_AVOIDABLE = 1.5;

double cluster_bias_score(ClusterBias bias) {
    if (!(fabs(bias.bias) > NOTABLE_BIAS * bias.estimate->se && bias.se > 0))
        return 0;
    return fabs(bias.bias) / bias.se * student_t_975(INFINITY) / student_t_975(bias.dof);
}

static bool confounds(const SharedClusters *clusters) {
    const double limit = clusters->is_uneven && clusters->obstacle ? IF_AVOIDABLE : BEYOND_CHANCE;
    return clusters->worst.estimate &&
           square(cluster_bias_score(clusters->worst)) > square(limit) + 2 * log(clusters->tests);
}

void check_shared_clusters(const SharedClusters *clusters, bool has_arms, Verdict *verdict) {
    if (!clusters->name)
        return;
    const MarkedName name = verdict_name(clusters->name);
    const char *sides = has_arms ? "arms" : "tables";
    char remedy[256];
    if (clusters->obstacle)
        snprintf(remedy, sizeof remedy, "Without " CODE("%s") ", the weights would balance them.",
                 clusters->obstacle);
    else
        snprintf(remedy, sizeof remedy,
                 "Add columns that describe them, or keep those that have many rows in %s, or "
                 "make the column a feature with " CODE("--categorical") " and " CODE("--keep") ".",
                 has_arms ? "every arm" : "both tables");
    if (!confounds(clusters)) {
        if (clusters->is_uneven && !clusters->is_balanced)
            verdict_add(verdict, GRADE_NOTE, "Shared clusters",
                        "The values of %s have unequal shares of the %s, which the weights do not "
                        "balance%s. %s",
                        name.text, sides,
                        clusters->tests > 0 ? ", but no outcome shows a bias from that" : "",
                        remedy);
        return;
    }
    if (verdict->grade < GRADE_POOR) {
        Check headline = {0};
        snprintf(headline.finding, sizeof headline.finding,
                 "The column %s confounds an estimate, and the weights do not balance it.",
                 name.text);
        check_plain_text(&headline, verdict->own_headline);
        verdict->headline = verdict->own_headline;
    }
    verdict_add(verdict, GRADE_CAUTION, "Shared clusters",
                "The values of %s have unequal shares of the %s, and differ in %s too. That makes "
                "its estimate too %s by %s or more, which the interval does not allow for. %s",
                name.text, sides, verdict_name(estimate_label(clusters->worst.estimate).text).text,
                clusters->worst.bias > 0 ? "high" : "low",
                text_figure(fabs(clusters->worst.bias)).text, remedy);
}
