cli_sources = files(
  'column_shifts.c', 'command.c', 'convert.c', 'crash_guard.c', 'dry_run.c', 'generate.c',
  'generate_rows.c', 'image_shape.c', 'inputs.c', 'inspect.c', 'kmm.c', 'kmm_summary.c',
  'labels.c', 'mask.c', 'metrics_text.c', 'mmd.c', 'options.c', 'predict.c',
  'predict_landmarks.c', 'predict_network.c', 'progress.c', 'report.c', 'report_training.c',
  'scalapack_block.c', 'session.c', 'stop.c', 'train.c', 'train_options.c',
)
