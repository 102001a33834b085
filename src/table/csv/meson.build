sources += files('csv.c', 'dialect.c', 'records.c', 'sample.c', 'write.c')
