"""What a user asks of a table: which rows to use, the effect of one column, for whom, and what if."""
