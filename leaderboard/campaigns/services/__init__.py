"""Every change to a campaign. Its settings, such as hidden judgments, are the task's: see `catalog.services.tasks`."""
