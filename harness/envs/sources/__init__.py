"""Packages from source: a work tree or a commit becomes a wheel, which is locked like any other.

`repository.py` reads git, `snapshot.py` takes the files to build, and `wheelhouse.py` keeps what
they are built into. `building.py` joins those three, and `locking.py` puts a wheel into a lock.
"""
