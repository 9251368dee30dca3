"""Every change to tasks, datasets, judgments and benchmarks."""
