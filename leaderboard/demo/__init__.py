"""A public job-to-skill task with systems that really rank, for a first look at the site."""
