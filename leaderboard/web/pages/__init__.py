"""The views, in a file for each part of the site."""
