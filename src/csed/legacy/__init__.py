"""MAGPHYS's programs, and the public readers and writers of the files that they use."""
