sources += files('csv.c', 'dialect.c', 'header.c', 'index.c', 'records.c', 'preview.c', 'write.c')
