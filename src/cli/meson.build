cli_sources = files(
  'blas_threads.c', 'column_shifts.c', 'command.c', 'convert.c', 'crash_guard.c', 'dry_run.c',
  'generate.c', 'generate_rows.c', 'image_shape.c', 'input_options.c', 'inputs.c', 'inspect.c',
  'kmm.c', 'kmm_summary.c', 'labels.c', 'launcher.c', 'mask.c', 'mmd.c', 'options.c',
  'path_checks.c', 'predict.c', 'predict_landmarks.c', 'predict_network.c', 'print.c',
  'print_missing.c', 'print_shifts.c', 'progress.c', 'report.c', 'report_training.c',
  'scalapack_block.c', 'session.c', 'stop.c', 'train.c', 'train_options.c', 'training.c',
)
