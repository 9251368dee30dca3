"""Compares systems from their scores: ranks, intervals, significance tests and agreement between orders."""
