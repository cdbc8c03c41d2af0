"""The search of the allowed compositions for the front of strength and ductility."""
