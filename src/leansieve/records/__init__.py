"""Records: the rows that every command reads and writes."""

from leansieve.records.columns import Fields
from leansieve.records.files import read_raw, rows_in
from leansieve.records.journal import Journal
from leansieve.records.row import Json, Row
from leansieve.records.schema import RECORD_FORMAT, group_of, problem_of, read_records
from leansieve.records.writing import record_writer, write_records

__all__ = [
    "RECORD_FORMAT", "Fields", "Journal", "Json", "Row", "group_of", "problem_of", "read_raw",
    "read_records", "record_writer", "rows_in", "write_records",
]  # fmt: skip
