"""Checks that hold for every format, made after reading and before scoring: of order, ids, columns and repeats.

Where input has two readings with different scores, a check returns a question whose answers name the option that
decides.
"""
