"""Reads only, and knows no HTTP. `reads` is its front: each takes a viewer and returns what that viewer may see."""
