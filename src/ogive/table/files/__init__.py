"""From files to blocks of cells: formats, separators, headers and footnotes."""
