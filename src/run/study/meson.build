sources += files('arguments.c', 'exact_means.c', 'groups.c', 'margin_file.c', 'margin_shares.c', 'margins.c',
  'study.c')
