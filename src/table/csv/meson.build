sources += files('csv.c', 'dialect.c', 'header.c', 'read_back.c', 'records.c', 'preview.c', 'write.c')
