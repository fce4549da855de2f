"""What reporters paste, read as data: nothing here runs or installs any of it."""
