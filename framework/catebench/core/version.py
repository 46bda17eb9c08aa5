"""The version of catebench."""

VERSION = "0.3.0"
