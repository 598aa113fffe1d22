"""Conversions between Gymnasium's spaces and tensors. `rlbook.experience` exports the public names."""
