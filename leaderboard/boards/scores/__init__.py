"""Loads the stored scores that one viewer may see."""
