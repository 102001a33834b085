sources += files(
  'encoder_fit.c', 'encoder_json.c', 'encoder_layout.c', 'frame.c', 'number_scale.c', 'long_integers.c', 'profile.c',
  'row_ids.c', 'selection.c', 'views.c', 'weighted_moments.c',
  'wild_values.c',
)
