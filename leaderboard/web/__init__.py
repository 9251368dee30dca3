"""The pages. A view parses a request, calls one service or read, and renders the result."""
