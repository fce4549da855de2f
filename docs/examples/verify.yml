name: Verify the fix

# Never `pull_request_target`, which would give a stranger's code the repository's secrets.
on:
  pull_request:
    types: [labeled, synchronize]

permissions:
  contents: read

jobs:
  verify:
    if: contains(github.event.pull_request.labels.*.name, 'bug fix')
    # A hosted runner, since the pull request may come from a fork.
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      # Into a folder of its own, so that no setting of the pull request's is taken for ours.
      - uses: actions/checkout@v5
        with:
          path: checkout
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install repro-matrix and its sandbox
        run: |
          python -m pip install "repro-matrix @ git+URL"
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          repro-matrix doctor | grep -E '^ok +sandbox '
      - name: Run the tests that it adds or edits, on its base and on its head
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          HEAD: ${{ github.event.pull_request.head.sha }}
        run: |
          start=$(git -C checkout merge-base "$BASE" "$HEAD")
          mapfile -d '' files < <(
            git -C checkout diff -z --name-only --diff-filter=d "$start" "$HEAD" -- \
              ':(glob)**/*_test.py' ':(glob)**/test_*.py'
          )
          fixed=false
          for file in "${files[@]}"; do
            status=0
            repro-matrix verify "checkout/$file" --repo checkout --ref "$HEAD" --base "$start" || status=$?
            # 3 is for a file that says nothing either way.
            case $status in 0) fixed=true ;; 3) ;; *) exit "$status" ;; esac
          done
          $fixed || { echo "::error::No test of this pull request shows a bug on its base."; exit 1; }
