"""Tables and findings about the runs on one dataset."""
