"""The store for replicas."""
