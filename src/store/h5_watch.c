#include "store/h5_watch.h"

H5Watch h5_watch;

const char *h5_watch_begin(const char *path) {
    if (h5_watch.begin && path)
        h5_watch.begin(path);
    return path;
}

void h5_watch_end(const char *const *path) {
    if (h5_watch.end && *path)
        h5_watch.end();
}
