"""What compression cost: each view scored beside `full`, by the code that serves queries."""
