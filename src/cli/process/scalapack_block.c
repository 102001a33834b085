// PBLAS asks this function how many columns to update at a time, and its own answers 32, which
// makes a Cholesky factorisation a quarter slower. Replacing it affects the whole process, so the
// program does and the library does not.
int pilaenv_(const int *context, const char *precision);

int pilaenv_(const int *context, const char *precision) {
    (void)context, (void)precision;
    return 128;
}
