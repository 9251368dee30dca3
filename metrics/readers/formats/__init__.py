"""A file for each input format, and the code that formats share."""
