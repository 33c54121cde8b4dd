"""Words, sentences, mentions and entity types, all located by code-point offsets."""
