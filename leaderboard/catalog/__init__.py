"""Tasks, datasets, their judgments and texts, and benchmarks."""
