"""Turns a file into bytes and lines: compression, archives and text encodings, within the size limits."""
