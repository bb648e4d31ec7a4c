"""Running text on its way to sentences, whatever file it comes from."""
