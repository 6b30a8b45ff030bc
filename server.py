"""Serves ship/. `python server.py --help` lists the options."""

from pathlib import Path

from leansieve.serve.main import main

if __name__ == "__main__":
    main(Path(__file__).resolve().parent / "ship")
