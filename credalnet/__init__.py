"""Credal networks: probability bounds with a proof and a witness.

The public names are listed in ``__init__.pyi`` and imported on first use.
"""

import pkgutil

import lazy_loader

__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
# A star import leaves the packages out: it would load them all, and hide Python's own io.
__all__ = sorted({*_names} - {package.name for package in pkgutil.iter_modules(__path__)})
