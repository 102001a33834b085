sources += files('kernel.c', 'tiles_avx2.c', 'tiles_avx512.c', 'tiles_portable.c')
