// Prints the status of setting each NAME VALUE. The declarations are those of release 0.1.0.
#include <stdio.h>

typedef struct mmd_dist_options mmd_dist_options;
int mmd_dist_options_create(mmd_dist_options **options);
int mmd_dist_options_set(mmd_dist_options *options, const char *name, const char *value);
void mmd_dist_options_destroy(mmd_dist_options **options);

int main(int count, char **words) {
    mmd_dist_options *options = NULL;
    if (mmd_dist_options_create(&options) != 0)
        return 1;
    for (int i = 1; i + 1 < count; i += 2)
        printf("%d\n", mmd_dist_options_set(options, words[i], words[i + 1]));
    mmd_dist_options_destroy(&options);
    return 0;
}
