sources += files('alarm.c', 'bands.c', 'calibration.c', 'forecast.c', 'gauges.c',
  'linear_model.c', 'metric_sums.c',
  'profile.c', 'profiler.c', 'watch.c')
