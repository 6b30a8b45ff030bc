"""Records: the rows that every command reads and writes."""

from leansieve.records.files import Journal, read_raw, record_writer, rows_in, write_records
from leansieve.records.row import Json, Row
from leansieve.records.schema import RECORD_FORMAT, group_of, problem_of, read_records

__all__ = [
    "RECORD_FORMAT", "Journal", "Json", "Row", "group_of", "problem_of", "read_raw", "read_records",
    "record_writer", "rows_in", "write_records",
]  # fmt: skip
