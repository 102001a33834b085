sources += files('design.c', 'kernel.c', 'tile.c')
