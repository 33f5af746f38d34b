name: GPU

# It needs a self-hosted runner with the label `gpu`. Start it by hand, or set the variable HAS_GPU_RUNNER to `true` for
# each push to main. Pull requests never reach that machine.
on:
  workflow_dispatch:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  gpu:
    if: github.event_name == 'workflow_dispatch' || vars.HAS_GPU_RUNNER == 'true'
    runs-on: [self-hosted, gpu]
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - run: scripts/with-nvrtc scripts/gpu-check
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gpu-check
          path: gpu-check-results
