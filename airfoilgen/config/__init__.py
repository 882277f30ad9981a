"""Settings, and the recipes and presets that fill them."""
