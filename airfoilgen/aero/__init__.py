"""Aerodynamic analysis: NeuralFoil in torch, and XFoil."""
