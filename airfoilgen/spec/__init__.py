"""What is asked of a section, and whether it is met."""
