"""The one `Extractor` inside other tools: BentoML's own command, TorchServe, Ray and spaCy."""
