#include "support/suite.h"

#include "base/numbers.h"
#include "stats/cross_table.h"

#include <stddef.h>

START_TEST(each_cell_sums_its_own_rows) {
    enum { ROWS = 500, DOWN = 3, ACROSS = 7 };
    uint8_t down[ROWS], across[ROWS];
    double values[ROWS][2], sums[DOWN][ACROSS][2] = {0}, counts[DOWN][ACROSS] = {0};
    for (int i = 0; i < ROWS; i++) {
        down[i] = (uint8_t)(mix_bits(i) % DOWN), across[i] = (uint8_t)(mix_bits(i + ROWS) % ACROSS);
        values[i][0] = i, values[i][1] = -0.5;
    }
    cross_tabulate((CrossedRows){down, across, ROWS, (double *)values}, ACROSS, 2, (double *)sums);
    cross_tabulate((CrossedRows){down, across, ROWS, NULL}, ACROSS, 1, (double *)counts);
    for (int a = 0; a < DOWN; a++) {
        for (int b = 0; b < ACROSS; b++) {
            double rows = 0, sum = 0;
            for (int i = 0; i < ROWS; i++)
                if (down[i] == a && across[i] == b)
                    rows++, sum += i;
            ck_assert(counts[a][b] == rows && sums[a][b][0] == sum && sums[a][b][1] == -rows / 2);
        }
    }
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, each_cell_sums_its_own_rows);
}
