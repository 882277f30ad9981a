"""Aerodynamic analysis: NeuralFoil in torch, and XFoil."""

# Thin-airfoil theory's lift per degree, for first guesses.
LIFT_SLOPE = 0.11
