"""Running a task as a campaign: phases, teams, official runs and final boards."""
