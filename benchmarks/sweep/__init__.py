"""Every analysis, by library and by command, over a grid of sizes and shapes."""
