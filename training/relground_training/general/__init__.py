"""The recipe of the shipped `general` model."""
