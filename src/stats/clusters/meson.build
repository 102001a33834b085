sources += files('census.c', 'clusters.c', 'collisions.c', 'design_effect.c', 'key.c', 'tally.c')
