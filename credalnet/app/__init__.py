"""The workbench: a page in the browser, and the local server that calls the library for it."""
