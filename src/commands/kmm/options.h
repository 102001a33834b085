// The options of kmm, and the rules between them.
#pragma once

#include "commands/command.h"
#include "commands/kmm/study.h"
#include "kmm/kmm.h"

#define ESTIMAND_NAMES "att|atc|ate"
typedef enum { ESTIMAND_UNSET = -1, ESTIMAND_ATT, ESTIMAND_ATC, ESTIMAND_ATE } Estimand;

// The rows that an effect is averaged over.
static inline const char *estimand_rows(Estimand estimand) {
    return estimand == ESTIMAND_ATE   ? "all rows"
           : estimand == ESTIMAND_ATC ? "the controls"
                                      : "the treated";
}

#define BALANCE_NAMES "auto|means"
typedef enum { BALANCE_AUTO, BALANCE_MEANS } BalanceChoice;

typedef struct {
    InputArguments inputs;
    KmmOptions kmm;
    NumberList sigma;
    Names outcomes;
    EstimateOptions estimate;
    const char *margins;
    const char *treatment, *treated, *control;
    Estimand estimand;
    BalanceChoice balance;
    const char *out, *model;
} KmmArguments;

extern const OptionGroup kmm_option_groups[];
void kmm_set_defaults(void *arguments);

// Local. Completes arguments->kmm from the run and --sigma. Refuses options that lack another or
// contradict it.
Status kmm_resolve_options(const Run *run, KmmArguments *arguments);

// Local. Adds the table options, and those of a study as far as they were given, to the object for
// run_settle.
void kmm_add_settings(const KmmArguments *arguments, json_t *settings);
