"""Show results: as text, in a notebook, and as a page."""
