"""The files in which people write down an environment, with a module for each format."""
