"""What users write, turned into typed, frozen values."""
