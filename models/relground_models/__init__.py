"""The shipped bundles, `general` and `full`. Data only."""
