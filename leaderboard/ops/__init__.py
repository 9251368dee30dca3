"""Running a site: health, the queue at a glance, backup and restore."""
