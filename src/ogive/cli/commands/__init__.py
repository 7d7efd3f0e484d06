"""One module per subcommand, named after it, each with a Click command called `command`."""
