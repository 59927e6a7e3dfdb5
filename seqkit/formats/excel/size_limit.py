"""fastexcel allocates memory for every cell up to the farthest, however few are filled."""

import io
import re
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

from seqkit.errors import quoted
from seqkit.formats.file import File

_MAX_EMPTY = 5_000_000  # cells; the limit grows with the number that are filled
_EMPTY_PER_FILLED = 20
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)([0-9]+)"[^>]*(?<!/)>')


def check_extent(file: File, sheet: str) -> None:
    if not is_zipfile(io.BytesIO(file.data)):  # an .xls sheet is small at its largest
        return
    filled, height, letters = 0, 0, b""
    for filled, cell in enumerate(_FILLED_CELL.finditer(_sheet_xml(file, sheet)), 1):  # noqa: B007
        height = max(height, int(cell[2]))
        if (len(cell[1]), cell[1]) > (len(letters), letters):
            letters = cell[1]
    width = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))
    if height * width > _MAX_EMPTY + _EMPTY_PER_FILLED * filled:
        raise file.error(
            f"the sheet {quoted(sheet)} reaches to row {height:,} and column {letters.decode()}, but is "
            "almost empty. Delete the cells that lie far from the table."
        )


def _sheet_xml(file: File, sheet: str) -> bytes:
    with ZipFile(io.BytesIO(file.data)) as archive:
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        entry = next(each for each in sheets if each.get("name") == sheet)
        key = next(value for name, value in entry.items() if name.endswith("}id"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
        return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
