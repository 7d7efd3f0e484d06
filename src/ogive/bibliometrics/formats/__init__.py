"""One reader for each kind of export. Each gives a `records.Export`."""
