"""Tables of cases are read and written by the data layer. Users find both functions here."""

from credalnet.data.formats.tables import read_table, write_table

__all__ = ["read_table", "write_table"]
