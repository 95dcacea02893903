"""MAGPHYS's file formats, its conventions, and the libraries that its files hold."""
