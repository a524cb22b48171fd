# Retunes the committed kernel cache on each kind of GPU and proposes what changed.
# Copy this file to .github/workflows/ and the script ako-ci to .github/. Runners need ako and gh.
name: Tune kernels

# Specs and variants are code, so pull requests, which anyone can open, do not start it.
on:
  push:
    branches: [main]
  workflow_dispatch:

concurrency: tune-kernels

permissions:
  contents: read

jobs:
  tune:
    strategy:
      fail-fast: false
      matrix:
        # The repository variable lists a runner label for each kind of GPU: ["h100", "l40s"]
        card: ${{ fromJSON(vars.KERNEL_CARDS || '["gpu"]') }}
    runs-on: [self-hosted, "${{ matrix.card }}"]
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: .github/ako-ci tune "$CARD"
        env:
          CARD: ${{ matrix.card }}
      - uses: actions/upload-artifact@v4
        with:
          name: card-${{ matrix.card }}
          path: ako-out/cards

  propose:
    needs: tune
    runs-on: self-hosted
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: card-*
          path: ako-out/cards
          merge-multiple: true
      - run: .github/ako-ci merge
      - uses: actions/upload-artifact@v4
        with:
          name: report
          path: ako-out/report.html
      - run: .github/ako-ci propose
        env:
          GH_TOKEN: ${{ github.token }}
      - run: .github/ako-ci judge
