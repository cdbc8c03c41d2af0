"""The models of strength and ductility, with their scores, intervals and explanations."""
