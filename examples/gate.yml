# A GitHub Actions job that fails a pull request when search quality drops, and shows why in the job's summary.
name: search quality
on: pull_request
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install ./vendor/rankboard # Wherever you keep your copy.
      - run: ./your-retriever > candidate.trec
      - run: rankboard gate qrels.txt baseline.trec candidate.trec -m ndcg@10 --margin 0.01 >> "$GITHUB_STEP_SUMMARY"
