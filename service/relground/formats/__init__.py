"""Readers and writers of data sets, rules and results."""
