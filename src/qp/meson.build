sources += files('qp.c', 'scans_avx2.c', 'scans_avx512.c', 'scans_portable.c')
