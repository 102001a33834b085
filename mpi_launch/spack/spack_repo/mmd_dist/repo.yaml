repo:
  namespace: mmd_dist
  api: v2.0
