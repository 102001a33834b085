#include "cli/print/study.h"

#include "base/top_items.h"
#include "cli/print/print.h"

#include <limits.h>

void print_groups(const Groups *groups) {
    for (int g = TREATED; groups->column && g >= CONTROL; g--) {
        const Group *group = &groups->of[g];
        printf("%-9s ", g == TREATED ? "Treated:" : "Controls:");
        print_name(groups->column, INT_MAX);
        fputs(" = ", stdout);
        print_name(group->level, INT_MAX);
        printf(", %s rows", text_count(group->in_table.total).text);
        if (group->weights)
            printf(", weighted to an effective %s", text_count(llrint(group->effective_rows)).text);
        putchar('\n');
    }
}

void print_estimates(const Estimates *estimates, const Groups *groups) {
    const bool are_effects = estimates->are_effects;
    if (estimates->count == 0)
        return;
    if (are_effects)
        printf("\nAverage effects on %s (treated minus controls)\n",
               estimand_rows(groups->estimand));
    else
        printf("\nEstimates\n");
    print_label("outcome", "", "");
    printf(" %10s %10s %10s  %s\n", "unweighted", "estimate", "std. error", "95% interval");
    for (const Estimate *e = estimates->of; e && e < estimates->of + estimates->count; e++) {
        print_label(e->outcome->name, "", "");
        printf(" %10s %10s %10s  %s to %s\n", estimate_text(e, e->unweighted, are_effects).text,
               estimate_text(e, e->value, are_effects).text, estimate_text(e, e->se, false).text,
               estimate_text(e, e->interval.low, are_effects).text,
               estimate_text(e, e->interval.high, are_effects).text);
    }
}

void print_margins(const Margins *margins) {
    if (margins->count == 0)
        return;
    TopItems chosen = {.max = MAX_TOP_ITEMS};
    for (int k = 0; k < margins->count; k++)
        top_items_offer(&chosen, k, margin_shift(&margins->of[k]) + 100 * margins->of[k].gap);
    printf("\nMargins, the furthest from the training rows first\n");
    print_label("margin", "", "");
    printf(" %10s %10s %10s\n", "train", "weighted", "target");
    for (int i = 0; i < chosen.count; i++) {
        const Margin *margin = &margins->of[chosen.items[i]];
        print_label(margin->column, margin->level ? "=" : "", margin->level ? margin->level : "");
        printf(" %10s %10s %10s\n", margin_text(margin, margin->unweighted).text,
               margin_text(margin, margin->weighted).text,
               margin_text(margin, margin->target).text);
    }
    if (chosen.count < margins->count)
        printf("  and %s more, which --json lists\n",
               text_count(margins->count - chosen.count).text);
}
