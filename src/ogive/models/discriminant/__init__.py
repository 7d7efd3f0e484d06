"""`discriminate`: linear discriminants."""
