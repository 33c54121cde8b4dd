"""The parts of a network: encoders that read a sentence, and heads that read its pairs."""
