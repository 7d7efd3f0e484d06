"""The parts of `discriminate`."""
