"""Distillation: a small student that answers as a bundle does, from unlabelled text."""
