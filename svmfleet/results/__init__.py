"""What a finished job found, in the user's terms."""
