"""One module for each kind of file or frame. Each opens it as a `Source`."""
