"""The real XFoil: its processes, sweeps of angles, and single points that are confirmed from two sides."""
