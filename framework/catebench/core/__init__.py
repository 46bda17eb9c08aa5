"""What every layer uses: errors, seeds, threads, hashes, the cache and the plugin registry."""
