// mmd_dist_launch JOBS PROGRAM [ARGUMENT...]: how the Python package starts its ranks.
#include "cli/launch/launch.h"

#include <stdio.h>

static Status run(int count, char **words) {
    int jobs;
    if (count < 3)
        return REFUSE("usage: mmd_dist_launch JOBS PROGRAM [ARGUMENT...]");
    TRY(launch_parse_jobs(words[1], &jobs));
    return launch_ranks(jobs, words + 2);
}

int main(int argc, char **argv) {
    const Status status = run(argc, argv);
    fprintf(stderr, "%s\n", error_message());
    return (int)status;
}
