"""Files of tests as repros: which files those are, and what comes along with them."""
