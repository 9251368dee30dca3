"""The HTTP API under /api/v1. A handler parses a request, calls one service or read, and returns the result."""
