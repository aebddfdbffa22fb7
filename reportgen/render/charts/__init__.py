"""Charts are described as plain data first, and drawn by matplotlib only when they are needed."""
