"""What fits allauth to this site."""
