sources += files('csv.c', 'dialect.c', 'header.c', 'records.c', 'preview.c', 'write.c')
