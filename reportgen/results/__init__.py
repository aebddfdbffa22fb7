"""An analysis as plain frozen records: every figure and every decision that a page or a file needs."""
