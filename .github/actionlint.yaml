# The only way to tell actionlint of a hosted runner that is newer than its own list.
self-hosted-runner:
  labels: [xcode-27]
