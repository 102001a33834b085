#include "support/suite.h"

int main(int argc, char **argv) {
    (void)argc;
    return count_failures(argv[0], CK_FORK_GETENV, CK_NORMAL) > 0;
}
