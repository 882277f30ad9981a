"""Example briefs. The page offers them, so they are installed with the package."""
