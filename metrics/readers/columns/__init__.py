"""Decides which column of a `RawTable` is the query, document, grade, score or rank, and parses the cells."""
