"""The model door: Chat Completions, Responses, Messages and embeddings."""
