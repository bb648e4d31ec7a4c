"""Running long work: where its tasks go, its progress, and stopping it."""
