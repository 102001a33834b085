#include "judge/figures/grid_maps.h"

#include "boost/ensemble.h"

#include <assert.h>
#include <string.h>

static_assert((int)MAP_BINS == (int)BYTE_BINS, "a map has a place for every bin");

typedef struct {
    int64_t of_bins[MAP_BINS][MAP_BINS], of_cells[MAP_BINS * MAP_BINS];
} Counts;

// Which of the term's columns is the grid's first, or -1 if the grid has another column. Grids on
// one of the two count, since the fit shares an effect out between them and the pair's at will.
static int first_axis(const Ensemble *ensemble, const Grid *grid, const LearnedTerm *term) {
    const int first = ensemble->columns.of[grid->columns[0]].source,
              second = ensemble->columns.of[grid->columns[1]].source;
    for (int axis = 0; axis < 2; axis++)
        if (first == term->columns[axis] && (second == first || second == term->columns[1 - axis]))
            return axis;
    return -1;
}

static void count_table(const RowMatrix *table, const LearnedTerm *term, GridMap *map,
                        Counts *counts) {
    for (int64_t first = 0, count; first < table->rows.count; first += count) {
        count = min_i64(BINNED_TILE, table->rows.count - first);
        const float *cells = matrix_rows(table, first, count);
        uint8_t bins[2][BINNED_TILE];
        for (int a = 0; a < 2; a++)
            bin_cells(&map->axes[a].mapper, cells + term->columns[a], table->width, count, bins[a]);
        for (int64_t i = 0; i < count; i++) {
            if (!(row_weight(table, first + i) > 0))
                continue;
            counts->of_bins[bins[0][i]][bins[1][i]]++;
            for (int a = 0; a < 2; a++) {
                const float cell = cells[i * table->width + term->columns[a]];
                float *least = &map->axes[a].least[bins[a][i]],
                      *most = &map->axes[a].most[bins[a][i]];
                *least = cell < *least ? cell : *least;
                *most = cell > *most ? cell : *most;
            }
        }
    }
}

static void count_rows(Comm comm, const KmmPlan *plan, const LearnedTerm *term, GridMap *map,
                       Counts *counts) {
    memset(counts, 0, sizeof *counts);
    for (MapAxis *axis = map->axes; axis < map->axes + 2; axis++) {
        for (int bin = 0; bin < MAP_BINS; bin++) {
            axis->least[bin] = INFINITY;
            axis->most[bin] = -INFINITY;
        }
    }
    for (int side = 0; side < 2; side++)
        count_table(plan->cells[side], term, map, counts);
    comm_reduce_all(comm, counts->of_bins, (int64_t)MAP_BINS * MAP_BINS, MPI_INT64_T, MPI_SUM);
    for (MapAxis *axis = map->axes; axis < map->axes + 2; axis++) {
        comm_reduce_all(comm, axis->least, MAP_BINS, MPI_FLOAT, MPI_MIN);
        comm_reduce_all(comm, axis->most, MAP_BINS, MPI_FLOAT, MPI_MAX);
    }
}

static int cell_at(const Grid *grid, int first, int i, int j) {
    return first == 0 ? grid_cell_of(grid, i, j) : grid_cell_of(grid, j, i);
}

static void add_grid(GridTerm term, int first, float factor, Counts *counts, GridMap *map) {
    memset(counts->of_cells, 0, sizeof counts->of_cells);
    for (int i = 0; i < MAP_BINS; i++)
        for (int j = 0; j < MAP_BINS; j++)
            counts->of_cells[cell_at(term.grid, first, i, j)] += counts->of_bins[i][j];
    for (int i = 0; i < MAP_BINS; i++) {
        for (int j = 0; j < MAP_BINS; j++) {
            const int cell = cell_at(term.grid, first, i, j);
            map->values[i][j] += counts->of_cells[cell] > 0 ? factor * term.cells[cell] : NAN;
        }
    }
}

static void centre(const Counts *counts, GridMap *map) {
    double total = 0, sum = 0, squares = 0;
    for (int i = 0; i < MAP_BINS; i++) {
        for (int j = 0; j < MAP_BINS; j++) {
            const int64_t rows = counts->of_bins[i][j];
            const double value = rows > 0 ? map->values[i][j] : 0;
            map->axes[0].rows[i] += rows;
            map->axes[1].rows[j] += rows;
            total += (double)rows;
            sum += (double)rows * value;
            squares += (double)rows * square(value);
        }
    }
    for (int i = 0; i < MAP_BINS; i++)
        for (int j = 0; j < MAP_BINS; j++)
            map->values[i][j] -= (float)(sum / total);
    map->deviation = sqrt(fmax(squares / total - square(sum / total), 0));
}

Status grid_maps_count(Comm comm, const KmmPlan *plan, const KmmOutcome *outcome, Arena *arena,
                       GridMaps *maps) {
    const LearnedTerms *terms = &outcome->terms;
    const Ensemble *ensemble = terms->ensemble;
    const LearnedTerm *chosen[MAX_GRID_MAPS];
    int count = 0;
    for (int t = 0; t < terms->count && count < MAX_GRID_MAPS; t++)
        if (terms->terms[t].kind == EFFECT_GRID)
            chosen[count++] = &terms->terms[t];
    *maps = (GridMaps){.count = count};
    if (count == 0)
        return STATUS_OK;
    SCOPED_ARENA(scratch);
    Counts *counts = ARENA_ARRAY(&scratch, Counts, 1);
    maps->of = ARENA_ARRAY(arena, GridMap, count);
    TRY(comm_agree(comm, arenas_status(arena, &scratch)));
    const float factor = terms->ensemble_factor * (float)outcome->kernel_strength;
    const BinnedColumns columns = ensemble->columns;
    for (int m = 0; m < count; m++) {
        GridMap *map = &maps->of[m];
        for (int a = 0; a < 2; a++) {
            const BinnedColumn *column = columns.of;
            while (column->source != chosen[m]->columns[a])
                column++;
            map->axes[a].source = &plan->encoder->sources[column->source];
            map->axes[a].mapper = column->mapper;
        }
        count_rows(comm, plan, chosen[m], map, counts);
        for (int64_t g = 0; g < ensemble->size.grids; g++) {
            const int first = first_axis(ensemble, &ensemble->grids[g], chosen[m]);
            if (first >= 0)
                add_grid(ensemble_grid(ensemble, g), first, factor, counts, map);
        }
        centre(counts, map);
    }
    return STATUS_OK;
}
