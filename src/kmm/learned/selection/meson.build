sources += files(
  'closing.c', 'directions.c', 'evidence.c', 'extensions.c', 'interactions.c', 'learn.c',
  'logistic.c', 'proposals.c', 'ranking.c', 'variables.c',
)
