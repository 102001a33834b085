sources += files('dialects.c', 'hive.c', 'index.c', 'lakes.c', 'listing.c', 'open.c', 'read.c',
                 'row_order.c', 'sift.c', 'strays.c', 'twins.c')
