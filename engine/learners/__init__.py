"""Models: parquet in, parquet out. Nothing here knows the graph."""
