"""From a designed alloy to its thermal properties, an estimated law and a Taylor case."""
