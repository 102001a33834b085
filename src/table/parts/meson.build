sources += files('hive.c', 'listing.c', 'open.c', 'read.c')
