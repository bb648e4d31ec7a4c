"""What a sweep can score views on. To add a task, subclass `base.Task`."""
