"""Building libraries from recipes and from the user's files, and finding them again."""
