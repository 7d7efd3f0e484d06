"""Publication portfolios from bibliographic exports."""
