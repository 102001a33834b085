sources += files(
  'encoder_apply.c', 'encoder_fit.c', 'encoder_json.c', 'encoder_layout.c', 'profile.c',
  'row_ids.c', 'selection.c', 'weighted_moments.c',
)
