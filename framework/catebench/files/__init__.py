"""From a file as people save it to a frame of numbers, dates and categories."""
