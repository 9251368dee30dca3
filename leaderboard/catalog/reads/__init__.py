"""Datasets, their versions and their files, as one viewer may know them."""
