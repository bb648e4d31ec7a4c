"""Reading files into chunks. `batches.py` has the task."""
