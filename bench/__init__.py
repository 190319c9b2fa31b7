"""Benchmarks. `python -m bench --help` lists the ones that measure speed."""
