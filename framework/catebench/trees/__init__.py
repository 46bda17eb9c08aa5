"""The one tree engine. It works on plain arrays and knows nothing of samples."""
