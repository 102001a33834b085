sources += files('bandwidths.c', 'image.c', 'networks.c')
