"""One function for each thing that can be looked at. Pages, the API and exports all render what it returns."""
