#include "commands/runner.h"

#include "base/text.h"
#include "store/output.h"
#include "table/parquet/load.h"
#include "table/parts/listing.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *path_of(const BoundOption *bound) {
    const OptionType type = bound->option->type;
    const bool is_path = bound->given && (type == OPTION_INPUT || type == OPTION_OUTPUT);
    return is_path ? *(const char **)bound->target : NULL;
}

// Also when the input names a dataset in it, as in file.h5:/train.
static bool names_file(const char *input, const char *file) {
    char start[PATH_MAX];
    for (const char *colon = strchr(input, ':'); colon; colon = strchr(colon + 1, ':')) {
        snprintf(start, sizeof start, "%.*s", (int)(colon - input), input);
        if (access(start, F_OK) == 0 && path_is_same_file(start, file))
            return true;
    }
    return path_is_same_file(input, file);
}

static Status check_not_shared(const OptionSet *set, const BoundOption *output) {
    for (const BoundOption *other = set->options; other < set->options + set->count; other++) {
        if (other == output || !path_of(other))
            continue;
        if (names_file(path_of(other), path_of(output)))
            return REFUSE("--%s %s would overwrite the %s file; choose another name",
                          output->option->name, path_of(output), other->option->name);
        if (other->option->type == OPTION_INPUT && is_among_parts(path_of(other), path_of(output)))
            return REFUSE("--%s %s is among the parts of --%s %s, and would be read as one of "
                          "them; write it elsewhere",
                          output->option->name, path_of(output), other->option->name,
                          path_of(other));
    }
    return STATUS_OK;
}

Status check_output_paths(Comm comm, const OptionSet *set) {
    for (const BoundOption *bound = set->options; bound < set->options + set->count; bound++) {
        if (!bound->given || bound->option->type != OPTION_OUTPUT)
            continue;
        TRY(comm_agree(comm, comm.rank == 0 ? check_not_shared(set, bound) : STATUS_OK));
        TRY(output_check_writable(comm, path_of(bound)));
        const ParquetModule *module;
        if (text_ends_with(path_of(bound), ".parquet"))
            TRY(comm_agree(comm, parquet_load(path_of(bound), &module)));
    }
    return STATUS_OK;
}

bool names_result_file(const OptionSet *set) {
    for (const BoundOption *bound = set->options; bound < set->options + set->count; bound++) {
        const char *name = bound->option->name;
        const bool is_output = bound->option->type == OPTION_OUTPUT || strcmp(name, "out") == 0;
        if (bound->given && is_output && strcmp(name, "checkpoint") != 0)
            return true;
    }
    return false;
}
