"""What the API returns, as plain data."""
