"""The HTML report, figures and exports."""

import lazy_loader

# Commands that want only one part should not wait for the page's imports.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
