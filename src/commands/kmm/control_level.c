#include "commands/kmm/control_level.h"

#include "table/cells/spelling.h"

#include <string.h>

// Each has a space at both ends.
static const char CONTROLS[] = " control controls ctrl ctl cntrl placebo pbo sham untreated "
                               "unexposed holdout kontrolle controle controllo ";
static const char ABSENCES[] = " none nothing baseline reference ref comparison comparator vehicle "
                               "saline mock waitlist usual standard soc tau bau default original "
                               "wildtype wt ";
static const char NEGATIONS[] = " no not non never without ";
static const char TREATMENTS[] =
    " treated treatment treat trt tx test active drug exposed "
    "intervention experiment experimental variant new after post high ";
static const char FILLERS[] = " group grp arm condition only care of ";

typedef enum { LIKE_TREATED, UNTOLD, MENTIONS_CONTROL, LIKE_ABSENCE, LIKE_CONTROL } Likeness;

static bool is_among(Span word, const char *list) {
    for (const char *at = list; at[1]; at = strchr(at + 1, ' '))
        if (strncasecmp(at + 1, word.text, word.length) == 0 && at[1 + word.length] == ' ')
            return true;
    return false;
}

// Its length is 0 at the end. Digits part words too, as in "0_control".
static Span next_word(const char **at) {
    while (**at && !is_letter(**at))
        ++*at;
    Span word = {*at, 0};
    for (; is_letter(**at); ++*at)
        word.length++;
    return word;
}

// As "unvaccinated" and "nonsmoker" do.
static bool negates_another(Categories levels, const char *name) {
    const int prefix = strncasecmp(name, "un", 2) == 0    ? 2
                       : strncasecmp(name, "non", 3) == 0 ? 3
                                                          : 0;
    for (int k = 0; k < levels.count && prefix > 0; k++)
        if (strcasecmp(name + prefix, levels.names[k]) == 0)
            return true;
    return false;
}

static Likeness likeness(Categories levels, const char *name) {
    const bool says_no = truth_of(span_of(name)) == 0 && (name[0] == '0' || name[1]);
    if (says_no || negates_another(levels, name))
        return LIKE_ABSENCE;
    int words = 0, controls = 0, absences = 0, treatments = 0;
    for (Span word; (word = next_word(&name)).length > 0;) {
        if (words == 0 && *name && is_among(word, NEGATIONS))
            return LIKE_ABSENCE;
        words += !is_among(word, FILLERS);
        controls += is_among(word, CONTROLS);
        absences += is_among(word, ABSENCES);
        treatments += is_among(word, TREATMENTS);
    }
    return words == 0                     ? UNTOLD
           : controls == words            ? LIKE_CONTROL
           : absences + controls == words ? LIKE_ABSENCE
           : absences + controls > 0      ? MENTIONS_CONTROL
           : treatments == words          ? LIKE_TREATED
                                          : UNTOLD;
}

int control_level(Categories levels, int treated, bool *is_told) {
    int best = -1, ties = 0;
    Likeness most = LIKE_TREATED;
    for (int k = 0; k < levels.count; k++) {
        const Likeness own = likeness(levels, levels.names[k]);
        if (k != treated && (best < 0 || own > most))
            best = k, most = own, ties = 0;
        else
            ties += k != treated && own == most;
    }
    *is_told = ties == 0 || best != (treated == 0);
    return best;
}
