"""Views of the model APIs: each shows the guards the texts and calls in its own JSON."""
