"""A result as charts, a page and short summaries. Import the module that you need."""
