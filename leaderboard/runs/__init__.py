"""Systems, runs, scoring and stored scores."""
