"""What the algorithms share. `rlbook.agents` exports the parts that a new algorithm needs."""
