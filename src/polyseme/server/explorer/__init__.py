"""The explorer: a page, and the screens and files that it fetches. Its routes are private."""
