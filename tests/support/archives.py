"""Reading and altering archives and backups in tests."""

import io
import json
import zipfile

from exchange.selectors.archives import write_backup, write_project_archive


def build_backup():
    file = io.BytesIO()
    write_backup(file)
    return file


def build_project_archive(project):
    file = io.BytesIO()
    write_project_archive(project, file)
    return file


def read_tables(file):
    """Return the rows of the archive `file` as they are written, without an upgrade: as dicts, by table label."""
    tables = {}
    with zipfile.ZipFile(file) as zip_file:
        for label, columns in json.loads(zip_file.read("apter.json"))["columns"].items():
            lines = zip_file.read(f"tables/{label}.jsonl").splitlines()
            tables[label] = [dict(zip(columns, json.loads(line), strict=True)) for line in lines]
    return tables


def copy_archive(file, edit_manifest=None, replaced_files=None):
    """Copy the archive `file`. `edit_manifest` changes its manifest in place; `replaced_files` has contents by path."""
    with zipfile.ZipFile(file) as zip_file:
        contents = {path: zip_file.read(path) for path in zip_file.namelist()}
    manifest = json.loads(contents["apter.json"])
    if edit_manifest:
        edit_manifest(manifest)
    contents["apter.json"] = json.dumps(manifest)
    contents.update(replaced_files or {})
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as zip_file:
        for path, content in contents.items():
            zip_file.writestr(path, content)
    return copy
