"""The shipped bundle, `general`. Data only."""
