"""What the verbs print. These modules are heavy, so a verb imports them only once it runs."""
