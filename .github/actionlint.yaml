self-hosted-runner:
  labels: [gfx950, gfx942]
