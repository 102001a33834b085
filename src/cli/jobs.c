#include "cli/jobs.h"

#include "cli/launch/launch.h"
#include "cli/options.h"
#include "cli/process/launcher.h"
#include "commands/registry.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

// Words that are wrong count as one job, which then says so once.
static int jobs_asked_for(int count, const char **words) {
    const Command *command = command_find(words[0]);
    SCOPED(runner_release) Runner runner = {0};
    ProgramOptions asked = {0};
    int jobs = 1;
    const bool is_asked =
        command && options_create(command, (Comm){0}, &asked, &runner) == STATUS_OK &&
        options_parse(&runner.options, count, words) == STATUS_OK && asked.jobs && !asked.help;
    return is_asked && launch_parse_jobs(asked.jobs, &jobs) == STATUS_OK ? jobs : 1;
}

Status jobs_start(int count, char **words) {
    static char program[PATH_MAX];
    if (count < 2 || launcher_task_count() > 1)
        return STATUS_OK;
    const int jobs = jobs_asked_for(count - 1, (const char **)words + 1);
    if (jobs == 1)
        return STATUS_OK;
    if (!realpath("/proc/self/exe", program))
        return FAIL("cannot start %d jobs: /proc/self/exe: %s", jobs, strerror(errno));
    words[0] = program;
    return launch_ranks(jobs, words);
}

Status jobs_check(const char *text, int ranks) {
    int jobs;
    if (!text)
        return STATUS_OK;
    TRY(launch_parse_jobs(text, &jobs));
    if (getenv(JOBS_VARIABLE) || jobs == ranks || ranks == 1)
        return STATUS_OK;
    return REFUSE(
        "--jobs %s starts ranks of its own, but a launcher has started %d; leave one of them out",
        text, ranks);
}
