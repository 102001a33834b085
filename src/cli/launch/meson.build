launch_sources = files('jobs.c', get_option('bundled_mpi') ? 'bundled/launcher.c' : 'site.c')
cli_sources += launch_sources
