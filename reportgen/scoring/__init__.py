"""The model file, prediction, and monitoring on new rows."""
