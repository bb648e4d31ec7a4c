"""What a sweep can score views on."""
