"""Options in, one library call, result out."""
