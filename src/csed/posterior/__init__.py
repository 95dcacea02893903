"""What a fit says of a galaxy: joint draws, and all that is read off them."""
