"""Calibrating NeuralFoil to XFoil: what to simulate, the rows that XFoil gives, and the training on them."""
