"""A regular package, so that no library's stray `tests` folder hides it."""
