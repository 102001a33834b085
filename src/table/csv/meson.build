sources += files('csv.c', 'dialect.c', 'records.c', 'preview.c', 'write.c')
