// The options of kmm for surveys and for studies of a treatment.
#pragma once

#include "kmm/kmm.h"
#include "run/input_options.h"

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
    NameList outcomes;
    const char *margins;
    const char *treatment, *treated;
    Estimand estimand;
    BalanceChoice balance;
} StudyArguments;

// The first is bound at the offset of an InputArguments, and the others at that of a
// StudyArguments.
extern const Option study_table_options[]; // --train, --test and --data, none of them required
extern const Option study_options[];       // --margins, --treatment, --outcome...
extern const Option balance_options[];     // --balance

// Local. Refuses options that lack another or contradict it.
Status study_check(const StudyArguments *study, const InputArguments *inputs,
                   const KmmOptions *options, bool saves_model, bool has_checkpoint);

// Local. The same table options, with --data as the training table and with the outcomes and the
// treatment set aside. Check arena_status afterwards.
InputArguments study_inputs(const StudyArguments *study, InputArguments inputs, Arena *arena);

// Local. Adds the table options, and these as far as they were given, to the object for run_settle.
void study_add_settings(const StudyArguments *study, InputArguments inputs, json_t *settings);
