sources += files(
  'bookkeeping.c', 'cleaning.c', 'coded_labels.c', 'column_roles.c', 'encoder_fit.c',
  'encoder_json.c', 'encoder_layout.c', 'fill_values.c', 'frame.c', 'long_integers.c',
  'new_rows.c', 'number_scale.c', 'profile.c', 'respell.c', 'rounding.c', 'screening.c', 'selection.c',
  'sketch.c', 'survey.c', 'views.c', 'weighted_moments.c', 'wild_values.c',
)
