"""From requests and briefs to measured designs."""
