"""Means across datasets and across tasks."""
