# A workflow for a Kubernetes repository; copy it to .github/workflows/. It runs
# the gate profile on a pull request and on its base, each in three shards, and
# fails on what got worse.
name: podproof
on: pull_request
permissions:
  contents: read
env:
  PODPROOF_REPOSITORY: podproof/podproof # Set: where podproof is.

jobs:
  shard:
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    strategy:
      fail-fast: false
      matrix:
        side: [base, change]
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ matrix.side == 'base' && github.event.pull_request.base.sha || github.sha }}
          path: kubernetes
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          repository: ${{ env.PODPROOF_REPOSITORY }}
          path: podproof
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: podproof/go.mod
          cache-dependency-path: podproof/go.sum
      - name: Set up
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends mmdebstrap debian-archive-keyring
          sudo sysctl fs.inotify.max_user_instances=1024
          make -C podproof build
      - name: Run
        env:
          SHARD: ${{ matrix.shard }}/3
        # The verdict is the next job's, so only a mistake in the flags fails this one.
        run: sudo env PATH="$PATH" podproof/bin/podproof run --kubernetes kubernetes --profile gate --shard "$SHARD" --artifacts part || [ $? != 2 ]
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.side }}-${{ matrix.shard }}
          path: part
      - if: matrix.side == 'change' && matrix.shard == 1
        uses: actions/upload-artifact@v4
        with:
          name: program
          path: podproof/bin/podproof

  verdict:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v4
      - name: Compare the change with its base
        run: |
          chmod +x program/podproof
          program/podproof report base-* --artifacts baseline || [ $? != 2 ]
          status=0
          program/podproof report change-* --baseline baseline/report.json --artifacts report || status=$?
          cat report/summary.md >>"$GITHUB_STEP_SUMMARY"
          exit "$status"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: report
