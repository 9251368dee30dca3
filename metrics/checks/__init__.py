"""Checks that hold for every format, made after reading and before scoring: of order, of ids and of repeats.

Where input has two readings with different scores, a check returns a question whose answers name the option that
decides. The check of columns needs the unused ones, so it is in readers/columns/roles.py.
"""
