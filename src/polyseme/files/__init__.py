"""Files and paths as any layer needs them: durable writes, and the outputs that users name."""
