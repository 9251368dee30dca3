"""Users, teams, API tokens and the access policy."""
