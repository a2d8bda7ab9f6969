"""A file in a format that isn't read is named, with a command that makes it readable."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib

import pytest
from server import cli

CSV = b"ad,start,valid\n7,2024-10-14T10:00Z,5\n"
BINARY = bytes(range(200))


def zipped(name):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(name, CSV)
    return content.getvalue()


XLSX = "Excel workbook (.xlsx)", "header=False, index=False)"
PARQUET = "Parquet", "TO 'out.csv'"
KINDS = {
    "parquet": (b"PAR1\x15\x04" + BINARY, *PARQUET),
    "parquet with another first byte": (b"PAR1" + BINARY, *PARQUET),
    "gzipped parquet": (gzip.compress(b"PAR1\x15\x04" + BINARY), *PARQUET),
    "avro": (b"Obj\x01\x04" + BINARY, "Avro", "fastavro FILE"),
    "xlsx from excel": (zipped("[Content_Types].xml"), *XLSX),
    "xlsx from libreoffice": (zipped("_rels/.rels"), *XLSX),
    "xlsx from openpyxl": (zipped("docProps/app.xml"), *XLSX),
    "xlsx from google sheets": (zipped("xl/drawings/drawing1.xml"), *XLSX),
    "xls": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + BINARY, "Excel workbook (.xls)", "read_excel"),
    "zip": (zipped("report.csv"), "a zip file", "unzip FILE"),
    "zip cut short": (b"PK\x03\x04", "a zip file", "unzip FILE"),
    "zstd": (b"\x28\xb5\x2f\xfd" + BINARY, "with zstd", "zstd -dc FILE"),
    "deflate": (zlib.compress(CSV), "with deflate", "pigz -dc"),
    "xz": (lzma.compress(CSV), "with xz", "xz -dc FILE"),
    "bzip2": (bz2.compress(CSV, 1), "with bzip2", "bzip2 -dc FILE"),
}


@pytest.mark.parametrize("content, name, command", KINDS.values(), ids=list(KINDS))
def test_a_format_is_named_with_its_command(server, tmp_path, content, name, command):
    (file := tmp_path / "file").write_bytes(content)
    reply, loaded, rolled = server.post(content), server.cli("load", file), cli("rollup", file)
    assert reply.status == 400 and loaded.returncode and rolled.returncode
    for message in reply.message, loaded.stderr, rolled.stderr:
        assert name in message and command in message


@pytest.mark.parametrize("column", ["PAR1", "PAR1\t", "PAR1é", "BZh", "Obj", "PK"])
def test_a_column_may_be_named_as_a_format_starts(server, tmp_path, column):
    (file := tmp_path / "file").write_bytes(column.encode() + b"," + CSV.replace(b"\n7", b"\n,7"))
    assert server.post(file.read_bytes()).json["rejected"] == 0
    assert server.cli("load", file).returncode == 0 and server.valid() == 5
