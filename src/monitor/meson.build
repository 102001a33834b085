sources += files('alarm.c', 'bands.c', 'calibration.c', 'forecast.c', 'linear_model.c', 'metric_sums.c',
  'profile.c', 'watch.c')
