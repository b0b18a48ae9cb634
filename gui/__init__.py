"""The clinician's console, a client of the public API."""
