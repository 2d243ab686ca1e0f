"""The units of work, and what runs them."""
