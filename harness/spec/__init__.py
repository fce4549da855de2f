"""What users write (scripts, headers, matrix.yaml, requirements), as typed, frozen values."""
