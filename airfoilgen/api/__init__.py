"""What `import airfoilgen` offers."""
