"""The admin port: the admin API, the console and the metrics."""
