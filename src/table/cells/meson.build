sources += files('cell.c', 'evidence.c', 'levels.c', 'levels_pool.c', 'survey.c')
