"""How processes are started, made to see what the caller sees, kept apart and stopped."""
