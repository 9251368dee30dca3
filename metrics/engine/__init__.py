"""Orders a run, matches it against judgments, and scores the result."""
