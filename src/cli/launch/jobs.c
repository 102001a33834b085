#include "cli/launch/launch.h"

#include "base/numbers.h"
#include "comm/node.h"

#include <stdlib.h>
#include <string.h>

Status launch_parse_jobs(const char *text, int *jobs) {
    char *end;
    const long count = strtol(text, &end, 10);
    if (strcmp(text, "all") == 0 || strcmp(text, "-1") == 0)
        *jobs = (int)min_i64(node_cores(), MOST_JOBS);
    else if (!*end && count >= 1 && count <= MOST_JOBS)
        *jobs = (int)count;
    else
        return REFUSE("--jobs must be a whole number from 1 to %d, or all, not '%s'", MOST_JOBS,
                      text);
    return STATUS_OK;
}
