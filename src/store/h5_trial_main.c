// mmd_dist_h5_trial FILE DATASET: the program in which h5_trial() reads a file. It writes a byte
// when it starts, and another if it survives. It ends before a leak could matter.
#include "base/numbers.h"
#include "store/h5.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <unistd.h>

enum { SLAB_BYTES = 1 << 24, MAX_READ_BYTES = 1 << 30 };

// Of processor time, for one step: a sound step ends many times over.
static const double min_seconds = 3, min_bytes_a_second = 5e6;

// Deflate's best. It bounds the reading of a dataset whose sizes are damaged, or mostly unwritten.
static const double max_compression = 1032;

static void allow_time_for(double bytes) {
    const struct timeval limit = {.tv_sec = (time_t)(min_seconds + bytes / min_bytes_a_second)};
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = limit}, NULL);
}

// The real readers convert numbers, which is where a damaged type shows.
static hid_t memory_type(hid_t stored) {
    const H5T_class_t class = H5Tget_class(stored);
    if (class == H5T_INTEGER || class == H5T_FLOAT)
        return H5Tcopy(H5T_NATIVE_DOUBLE);
    const hid_t native = H5Tget_native_type(stored, H5T_DIR_ASCEND);
    return native > 0 ? native : H5Tcopy(stored);
}

static void *buffer_for(hid_t type, hid_t space) {
    const double bytes = (double)H5Sget_select_npoints(space) * (double)H5Tget_size(type);
    return bytes > 0 && bytes <= MAX_READ_BYTES ? calloc((size_t)bytes, 1) : NULL;
}

static herr_t try_attribute(hid_t object, const char *name, const H5A_info_t *info, void *unused) {
    (void)info, (void)unused;
    SCOPED_H5 attribute = H5Aopen(object, name, H5P_DEFAULT);
    SCOPED_H5 stored = H5Aget_type(attribute);
    SCOPED_H5 type = memory_type(stored);
    SCOPED_H5 space = H5Aget_space(attribute);
    void *values = buffer_for(type, space);
    if (values)
        H5Aread(attribute, type, values);
    free(values);
    return 0;
}

static void try_rows(hid_t dataset, hid_t type, hsize_t first, hsize_t count) {
    SCOPED_H5 space = H5Dget_space(dataset);
    hsize_t sizes[H5S_MAX_RANK];
    const int rank = H5Sget_simple_extent_dims(space, sizes, NULL);
    sizes[0] = count;
    SCOPED_H5 wanted = H5Screate_simple(rank, sizes, NULL);
    void *values = buffer_for(type, wanted);
    if (values && !h5_read_slab(dataset, type, 0, (int64_t)first, (int64_t)count, values))
        H5Dvlen_reclaim(type, wanted, H5P_DEFAULT, values);
    free(values);
}

// Plain numbers in one piece hold no pointers, so their first slab speaks for the rest.
static void try_dataset(hid_t dataset, bool is_wanted) {
    SCOPED_H5 stored = H5Dget_type(dataset);
    SCOPED_H5 type = memory_type(stored);
    SCOPED_H5 space = H5Dget_space(dataset);
    SCOPED_H5 creation = H5Dget_create_plist(dataset);
    hsize_t sizes[H5S_MAX_RANK] = {1}, chunk[H5S_MAX_RANK] = {1};
    const double bytes = (double)H5Sget_simple_extent_npoints(space) * (double)H5Tget_size(type);
    if (H5Sget_simple_extent_dims(space, sizes, NULL) < 0 || bytes <= 0)
        return;
    const bool is_chunked = H5Pget_chunk(creation, H5S_MAX_RANK, chunk) > 0;
    const bool has_text = H5Tdetect_class(type, H5T_STRING) > 0 || H5Tis_variable_str(type) > 0;
    const double row_bytes = bytes / (double)sizes[0];
    const double limit =
        is_wanted && (is_chunked || has_text)
            ? max_compression * sizeof(double) * (double)H5Dget_storage_size(dataset)
            : 0;
    const double chunk_rows = clip((double)chunk[0], 1, (double)sizes[0]);
    const hsize_t step =
        (hsize_t)fmax(1, fmin(chunk_rows * ceil(SLAB_BYTES / row_bytes / chunk_rows),
                              floor(MAX_READ_BYTES / row_bytes)));
    for (hsize_t row = 0; row < sizes[0] && (double)row * row_bytes <= limit; row += step) {
        const hsize_t count = step < sizes[0] - row ? step : sizes[0] - row;
        allow_time_for(fmin((double)count * row_bytes, MAX_READ_BYTES));
        try_rows(dataset, type, row, count);
    }
}

static herr_t try_object(hid_t file, const char *name, const H5L_info_t *link, void *wanted) {
    (void)link;
    allow_time_for(0);
    SCOPED_H5 object = H5Oopen(file, name, H5P_DEFAULT);
    H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, try_attribute, NULL);
    if (H5Iget_type(object) == H5I_DATASET)
        try_dataset(object, strncmp(name, wanted, strlen(wanted)) == 0);
    return 0;
}

static void try_file(const char *path, char *wanted) {
    allow_time_for(0);
    SCOPED_H5 access = h5_unlocked_access();
    SCOPED_H5 file = H5Fopen(path, H5F_ACC_RDONLY, access);
    try_object(file, "/", NULL, wanted);
    H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, try_object, wanted);
}

// The others stay blocked, so that a signal which the caller handles is not taken for damage.
static void heed_fatal_signals(void) {
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF, SIGINT, SIGTERM};
    sigset_t heeded;
    sigemptyset(&heeded);
    for (int i = 0; i < LENGTH_OF(fatal); i++) {
        signal(fatal[i], SIG_DFL);
        sigaddset(&heeded, fatal[i]);
    }
    sigprocmask(SIG_UNBLOCK, &heeded, NULL);
}

int main(int count, char **words) {
    if (count != 3 || write(STDOUT_FILENO, "", 1) != 1)
        return EXIT_FAILURE;
    heed_fatal_signals();
    prctl(PR_SET_DUMPABLE, 0); // a crash leaves no core file
    h5_silence();
    try_file(words[1], words[2] + strspn(words[2], "/"));
    _exit(write(STDOUT_FILENO, "", 1) != 1);
}
