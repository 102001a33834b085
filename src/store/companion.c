#include "store/companion.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool companion_find(const char *name, const char *const *folders, int count, char *path,
                    size_t size) {
    static const char in_this_code = 0;
    Dl_info info;
    struct link_map *own = NULL;
    char home[PATH_MAX];
    if (!dladdr1(&in_this_code, &info, (void **)&own, RTLD_DL_LINKMAP) ||
        !realpath(own->l_name[0] ? own->l_name : "/proc/self/exe", home))
        return false;
    *strrchr(home, '/') = '\0';
    for (int i = 0; i < count; i++) {
        snprintf(path, size, "%s/%s/%s", folders[i][0] == '/' ? "" : home, folders[i], name);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}
