"""Tasks, datasets, judgments and benchmarks, and who may do what with them."""
