"""NERO: learning a classifier and a soft rule matcher from rules and an unlabelled corpus."""
