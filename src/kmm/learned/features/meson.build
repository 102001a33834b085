sources += files('design.c', 'kernel.c', 'tile.c', 'tile_loops.c')
