// The command line: parsing it into a set of options, and their help.
#pragma once

#include "base/option_set.h"

// words[0] is the command's name.
Status options_parse(OptionSet *set, int count, const char **words);
Status options_check_required(const OptionSet *set, const char *command);
void options_print_help(const OptionSet *set);
