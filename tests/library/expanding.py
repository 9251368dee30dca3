"""Small files that stand for a great deal of data."""

import gzip
import io
import json
import zipfile

import numpy as np
import polars as pl

from tests.support.writers import saved, xlsx, zipped

LONG = "a" * 200_000
SHEET, TEXTS = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"
_MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
_TEXTS_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"


def parquet(rows, **columns):
    """Each column is an expression, in which `pl.int_range(pl.len())` is the row's number."""
    frame = pl.select(qid=pl.int_range(rows) // 10).with_columns(**{"score": 1.0} | columns)
    return saved(frame.write_parquet)


def long_ids(rows, kind=pl.String):
    """As categories, it is far quicker to write."""
    return parquet(rows, docid=pl.lit(LONG).cast(kind))


def constant_rows(rows):
    return parquet(rows, qid=pl.lit(1, pl.Int8), docid=pl.lit(1, pl.Int8), score=pl.lit(1, pl.Int8))


def one_long_list(items):
    return saved(pl.select(qid=1, docids=pl.repeat(1, items).implode()).write_parquet)


def row(*texts):
    return "<row>" + "".join(f'<c t="inlineStr"><is><t>{text}</t></is></c>' for text in texts) + "</row>"


HEAD_ROWS = row("qid", "docid", "score") + row("1", "a", "1")


def workbook(rows, before="", texts="", **parts):
    with zipfile.ZipFile(io.BytesIO(xlsx(Sheet=[]))) as empty:
        files = {name: empty.read(name).decode() for name in empty.namelist()}
    files[SHEET] = f"<worksheet {_MAIN}>{before}<sheetData>{rows}</sheetData></worksheet>"
    files[TEXTS] = f"<sst {_MAIN}>{texts}</sst>"
    listed = f'<Override PartName="/{TEXTS}" ContentType="{_TEXTS_TYPE}"/></Types>'
    files["[Content_Types].xml"] = files["[Content_Types].xml"].replace("</Types>", listed)
    return zipped(files | parts)


def wide_row(cells=2_250_000):
    return workbook(HEAD_ROWS + "<row>" + "<c/>" * cells + "</row>")


def shared_text(rows):
    cells = '<row><c><v>1</v></c><c t="s"><v>0</v></c><c><v>1</v></c></row>'
    return workbook(HEAD_ROWS + cells * rows, texts=f"<si><t>{LONG}</t></si>")


def long_query(documents):
    return json.dumps({LONG: [f"d{n}" for n in range(documents)]}).encode()


def long_query_in_csv(documents):
    return f"qid,docids\n{LONG}," + ";".join(f"d{n}" for n in range(documents))


def own_keys(items):
    return json.dumps([{"qid": 1, "docs": [{f"k{n}": 1} for n in range(items)]}]).encode()


def repeated_lines(line, count):
    return gzip.compress(line * (count // 100)) * 100


def zeros(height, width):
    header = {"descr": "<f8", "fortran_order": False, "shape": (height, width)}
    start = saved(lambda buffer: np.lib.format.write_array_header_1_0(buffer, header))
    return gzip.compress(start) + gzip.compress(bytes(8 * width)) * height


def json_records(count):
    """About 50 bytes each. Query n has the documents d0 to d99, in that order."""
    records = (f'{{"qid": "{n // 100}", "docid": "d{n % 100}", "score": {100 - n % 100}.25}}' for n in range(count))
    return ("[" + ", ".join(records) + "]").encode()
