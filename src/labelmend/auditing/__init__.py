"""From embeddings and labels to a judgement of each row."""
