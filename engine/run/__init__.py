"""Plan units of work, run them within the budget, and store the results. Nothing here prints."""
