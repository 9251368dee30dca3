"""A campaign as one viewer may know it."""
