from flowstress.plugin.tables.headers import Column, require_units  # noqa: F401
