"""The Rankboard site and command line."""
