"""The read-only HTTP server and its explorer page: parse, call the API, render."""
