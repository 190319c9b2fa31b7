"""The models behind the gateway: where they are, what they cost, how they are called."""
