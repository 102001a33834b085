#pragma once

// Call first in main. Ranks fill the cores, so BLAS must run one thread in each.
void blas_use_one_thread(void);
