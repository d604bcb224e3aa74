"""Read a task's files into a checked graph. Nothing here touches data."""
