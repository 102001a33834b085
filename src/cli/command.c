#include "cli/command.h"

const Command *const commands[] = {&kmm_command,     &mmd_command,      &train_command,
                                   &predict_command, &mask_command,     &inspect_command,
                                   &convert_command, &generate_command, NULL};

static const Option seed_options[] = {{"seed", OPTION_INTEGER, offsetof(Session, seed), "N",
                                       "The same seed gives the same result (default 0)"},
                                      {0}};
static const Option checkpoint_options[] = {
    {"checkpoint", OPTION_OUTPUT, offsetof(Session, checkpoint), "FILE",
     "Save progress there, and resume from it when it exists. SIGUSR1 saves and exits with 75"},
    {"checkpoint-interval", OPTION_REAL, offsetof(Session, job.seconds_between_saves), "SECONDS",
     "Time between saves (default 300)"},
    {0}};
static const Option dry_run_options[] = {
    {"dry-run", OPTION_FLAG, offsetof(Session, dry_run), NULL,
     "Read the tables, show the plan, the memory a rank needs and a time estimate, and stop"},
    {"for-ranks", OPTION_INTEGER, offsetof(Session, planned_ranks), "N",
     "With --dry-run: estimate for this many ranks (default: those running)", 1, 1e7},
    {0}};
static const Option general_options[] = {
    {"json", OPTION_FLAG, offsetof(Session, json), NULL, "Print the summary as one JSON object"},
    {"quiet", OPTION_FLAG, offsetof(Session, quiet), NULL, "Show no progress"},
    {"help", OPTION_FLAG, offsetof(Session, help), NULL, "Show this help"},
    {0}};

void command_bind_options(const Command *command, Session *session, void *arguments) {
    OptionSet *set = &session->options;
    for (const OptionGroup *group = command->groups; group->title; group++)
        options_bind(set, *group, arguments);
    if (command->takes & TAKES_SEED)
        options_bind(set, (OptionGroup){"General", seed_options}, session);
    if (command->takes & TAKES_CHECKPOINT)
        options_bind(set, (OptionGroup){"General", checkpoint_options}, session);
    if (command->takes & TAKES_DRY_RUN)
        options_bind(set, (OptionGroup){"General", dry_run_options}, session);
    options_bind(set, (OptionGroup){"General", general_options}, session);
}
