"""What only the two papers ask for."""
