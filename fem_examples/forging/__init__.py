"""Quasi-static forging of a billet between rigid dies. Upsetting is its simplest case."""
