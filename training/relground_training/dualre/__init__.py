"""DualRE: learning from a few labels and a corpus, with a predictor and a retriever."""
