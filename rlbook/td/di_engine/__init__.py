"""Losses with DI-engine's names and signatures, built from the formulas in `rlbook.td`, which exports them."""
