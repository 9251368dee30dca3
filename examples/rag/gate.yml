# A GitHub Actions job that fails a pull request when retrieval gets worse, and shows why in the job's summary.
name: retrieval quality
on: pull_request
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The baseline is the retriever of the branch that the pull request goes into.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install ./vendor/rankboard # Wherever you keep your copy.
      - run: |
          git worktree add --detach ../base "origin/$GITHUB_BASE_REF"
          python ../base/retriever.py > baseline.json
          python retriever.py > candidate.json
          rankboard gate golden.jsonl baseline.json candidate.json --chunk-separator '#' \
            -m mrr@5 -m recall@3 --margin 0.02 >> "$GITHUB_STEP_SUMMARY"
