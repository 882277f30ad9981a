"""The local page of `airfoilgen ui`. It holds no aerodynamics or geometry: those are the API's."""
