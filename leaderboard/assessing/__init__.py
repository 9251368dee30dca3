"""Judging the gaps in a dataset's official judgments, by people and by a model."""
