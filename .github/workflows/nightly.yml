name: Nightly

# Add no pull request trigger here: it would run a fork's code on the GPU runner.
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions: {}

# Each night builds on the history that the one before it saved.
concurrency: nightly

env:
  OUT: reports/nightly

jobs:
  cpu:
    runs-on: ubuntu-24.04
    env:
      # A hosted runner has a small disk.
      REPRO_MATRIX_CACHE_CAP: 8GB
    timeout-minutes: 300
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install repro-matrix
        run: |
          python -m pip install --constraint constraints.txt .
      - name: Fetch the earlier nights
        uses: actions/cache/restore@v4
        with:
          path: ${{ env.OUT }}
          key: nights-cpu-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: nights-cpu-
      - name: Run, and compare with the last night
        run: repro-matrix nightly --check --out "$OUT"
      - name: Prune old runs
        if: ${{ !cancelled() && hashFiles('reports/nightly/index.html') != '' }}
        run: repro-matrix prune --runs 90 --out "$OUT"
      # Also after a change has failed the job, or it would be announced every night.
      - name: Keep this night
        if: ${{ !cancelled() }}
        uses: actions/cache/save@v4
        with:
          path: ${{ env.OUT }}
          key: nights-cpu-${{ github.run_id }}-${{ github.run_attempt }}
      # Without runs/, whose raw logs may hold what the report hides.
      - name: Publish the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report-cpu
          path: ${{ env.OUT }}/*.*
          overwrite: true

  gpu:
    # A job for a runner that does not exist would wait for a day.
    if: vars.GPU_RUNNER != ''
    runs-on: ${{ vars.GPU_RUNNER }}
    timeout-minutes: 300
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install repro-matrix
        run: |
          python -m pip install --constraint constraints.txt .
      - name: Fetch the earlier nights
        uses: actions/cache/restore@v4
        with:
          path: ${{ env.OUT }}
          key: nights-gpu-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: nights-gpu-
      - name: Build the images
        run: repro-matrix image
      # The profile is named, so that a lost GPU fails the job and does not turn it into a CPU run.
      - name: Run, and compare with the last night
        run: repro-matrix nightly --check --profile gpu --runner docker --out "$OUT"
      - name: Prune old runs
        if: ${{ !cancelled() && hashFiles('reports/nightly/index.html') != '' }}
        run: repro-matrix prune --runs 90 --out "$OUT"
      # Also after a change has failed the job, or it would be announced every night.
      - name: Keep this night
        if: ${{ !cancelled() }}
        uses: actions/cache/save@v4
        with:
          path: ${{ env.OUT }}
          key: nights-gpu-${{ github.run_id }}-${{ github.run_attempt }}
      # Without runs/, whose raw logs may hold what the report hides.
      - name: Publish the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report-gpu
          path: ${{ env.OUT }}/*.*
          overwrite: true

  pages:
    needs: cpu
    if: ${{ !cancelled() && vars.PUBLISH_PAGES == 'true' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: report-cpu
          path: site
      - uses: actions/upload-pages-artifact@v4
        with:
          path: site
      - id: deploy
        uses: actions/deploy-pages@v4
