"""What a reporter says goes wrong. `find.py` reads that from a thread, and gives a `Complaint`."""
