"""The output folder's attempts and manifests: writing them, and reading them back as results."""
