"""The two ways in: the model door and the tool door."""
