"""As-of windows in one pass over sorted rows.

DuckDB searches for every row's frame and sums it from a tree, once for each aggregate. Where a step has several
counts, sums, means or extremes over the past of one timeline, DuckDB sorts the rows, numpy slides the frames, and
DuckDB runs the rest of the step. Whatever is not certain to give DuckDB's own result is left to DuckDB.
"""
