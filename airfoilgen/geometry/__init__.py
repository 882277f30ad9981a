"""Airfoil shapes: profiles, the circle-sweep representation and the measures of both."""
