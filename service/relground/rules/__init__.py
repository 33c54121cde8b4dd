"""The pattern language, exact and soft matching, and the rule store."""
