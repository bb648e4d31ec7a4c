"""The gold of the evaluation tasks."""
