"""What the machine offers: GPUs, processor instructions, threads and memory."""
