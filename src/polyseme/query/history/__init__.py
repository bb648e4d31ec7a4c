"""One word through time: its timeline, and its senses in each period."""
