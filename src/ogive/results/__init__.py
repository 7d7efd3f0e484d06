"""How any result prints, saves and draws. No statistics."""
