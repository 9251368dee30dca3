"""Reads only: standings, thresholds and the pages that show them."""
