// libparquet takes longer to load than a small job takes to run, so only its users pay for it.
#include "table/parquet/load.h"

#include "base/numbers.h"
#include "table/parquet/folders.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// From the program or library that holds this code. Relative, so that an installed copy can move.
static const char *const folders[] = {
    "mmd_dist",                       // of the installed library
    (LIBDIR_FROM_BINDIR "/mmd_dist"), // of the installed program
    ".",                              // of the Python package
    "table/parquet",                  // in the build folder, of the program
    "../table/parquet",               // of the Python extension there
    "../src/table/parquet",           // and of the tests
};

static bool find_module(char *path, size_t size) {
    Dl_info info;
    struct link_map *own = NULL;
    char home[PATH_MAX];
    if (!dladdr1(folders, &info, (void **)&own, RTLD_DL_LINKMAP) ||
        !realpath(own->l_name[0] ? own->l_name : "/proc/self/exe", home))
        return false;
    *strrchr(home, '/') = '\0';
    for (int i = 0; i < LENGTH_OF(folders); i++) {
        snprintf(path, size, "%s/%s/mmd_dist_parquet.so", folders[i][0] == '/' ? "" : home,
                 folders[i]);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

Status parquet_load(const char *path, const ParquetModule **module) {
    static _Thread_local const ParquetModule *loaded;
    char file[2 * PATH_MAX];
    if (!loaded && !find_module(file, sizeof file))
        return REFUSE("%s: this mmd_dist was built without Parquet; install Apache Arrow's "
                      "libparquet, or run mpi_launch/fetch_parquet.sh in its source folder, and "
                      "build it again",
                      path);
    if (!loaded) {
        void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
        const ParquetModule *found = library ? dlsym(library, "mmd_dist_parquet_module") : NULL;
        if (!found || strcmp(found->version, MMD_DIST_VERSION) != 0)
            return REFUSE("%s: cannot load the Parquet module (%s); install mmd_dist again", path,
                          found ? "it is of another version" : dlerror());
        loaded = found;
    }
    *module = loaded;
    return STATUS_OK;
}
