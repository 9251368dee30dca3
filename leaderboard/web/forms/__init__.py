"""Forms draw fields and pass on what was typed. The services validate it."""
