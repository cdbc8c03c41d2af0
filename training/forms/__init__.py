"""The closed-form laws. Each public file here holds one `Form`, and gives it its name."""

import functools
import importlib
import pkgutil

from flowstress.training.forms._form import Form


@functools.cache
def forms() -> dict[str, type[Form]]:
    """Each form by its name, which is its file's with hyphens."""
    files = [file.name for file in pkgutil.iter_modules(__path__) if file.name[0] != "_"]
    modules = [importlib.import_module(f"{__name__}.{file}") for file in files]
    return {
        file.replace("_", "-"): form
        for file, module in zip(files, modules, strict=True)
        for form in vars(module).values()
        if isinstance(form, type) and issubclass(form, Form) and form.__module__ == module.__name__
    }
