"""What can be edited on a task, a dataset or a benchmark: each value's label and validation, and its present state."""
