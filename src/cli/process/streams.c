#include "cli/process/streams.h"

#include <fcntl.h>
#include <unistd.h>

void streams_hold_closed_places(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
}
