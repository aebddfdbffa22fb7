"""Wording, number formats, charts, HTML, PDF and the workbook. Nothing here judges or computes."""
