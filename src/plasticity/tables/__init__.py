"""CSV and TSV as people and spreadsheets save them."""

from plasticity.tables.csv_table import CsvRow, CsvTable, column_key, read_table
from plasticity.tables.numbers import Numbers

__all__ = ["CsvRow", "CsvTable", "Numbers", "column_key", "read_table"]
