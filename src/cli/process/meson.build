cli_sources += files(
  'blas_threads.c', 'crash_guard.c', 'launcher.c', 'scalapack_block.c', 'stop.c',
)
