"""What the home page shows: every task at a glance, and what waits for the viewer."""
