#include "cli/progress.h"

#include "base/clock.h"
#include "base/numbers.h"
#include "base/text.h"
#include "cli/process/launcher.h"
#include "comm/node.h"

#include <stdio.h>
#include <unistd.h>

static const double SECONDS_BEFORE_FIRST_LINE = 2, SECONDS_THAT_ARE_LONG = 10;

Progress progress_start(int ranks) {
    const double now = clock_seconds();
    return (Progress){.is_terminal = isatty(STDERR_FILENO),
                      .owes_hint = ranks == 1 && !launcher_is_present(),
                      .start = now,
                      .next_line = now + SECONDS_BEFORE_FIRST_LINE};
}

void progress_clear(Progress *progress) {
    if (progress->has_open_line)
        fputs("\r\033[K", stderr);
    progress->has_open_line = false;
}

void progress_show(Progress *progress, const char *phase, double fraction) {
    const double now = clock_seconds();
    // The rate is measured from the first report, which on a resumed job is not at 0.
    if (phase != progress->phase || fraction < progress->last_fraction) {
        progress->phase = phase;
        progress->phase_start = now;
        progress->phase_start_fraction = fraction;
    }
    progress->last_fraction = fraction;
    if (now < progress->next_line || fraction <= progress->phase_start_fraction || fraction >= 1)
        return;
    const double spent = now - progress->phase_start;
    const double left = spent * (1 - fraction) / (fraction - progress->phase_start_fraction);
    progress_clear(progress);
    if (progress->owes_hint && now - progress->start + left > SECONDS_THAT_ARE_LONG) {
        progress->owes_hint = false;
        if (node_cores() > 1)
            fputs("mmd_dist: this job uses one core; to use them all, add --jobs all\n", stderr);
    }
    fprintf(stderr, "mmd_dist: %s %3.0f%%, about %s left%s", phase, 100 * fraction,
            text_duration(left).text, progress->is_terminal ? "" : "\n");
    progress->has_open_line = progress->is_terminal;
    // A log gets lines ever more rarely, so that a day's job does not fill it.
    progress->next_line =
        now + (progress->is_terminal ? 0.2 : clip((now - progress->start) / 4, 3, 300));
}
