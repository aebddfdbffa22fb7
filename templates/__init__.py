"""Page layouts, styles and every sentence of the reports."""
