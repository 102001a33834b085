repo:
  namespace: mmd_dist
