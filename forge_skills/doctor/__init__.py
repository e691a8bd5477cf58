"""The checks of `forge doctor`. They are too slow for an ordinary scan."""
