"""One word through time: its timeline, its senses, and pages that show them."""
