"""The base classes and protocols of plugins."""
