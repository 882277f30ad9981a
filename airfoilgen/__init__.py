"""AirfoilGen: aerodynamic requirements in, valid airfoils out."""
