"""What each release stored, which every later one must open. `python -m tests.released NAME` adds a folder."""
