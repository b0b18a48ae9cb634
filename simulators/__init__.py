"""Instruments that speak the real wire protocols, coupled to a physical phantom."""
