"""Skill and function bundles, packed in memory."""

import gzip
import io
import tarfile
import zipfile

from support.client import ok

SKILL_MD = "---\nname: expenses\ndescription: 経費の精算。Use for receipts.\n---\n# Steps\nRead the rates.\n"


def entry(name, **fields):
    made = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(made, field, value)
    return made


def plain_tar(files, *entries, format=tarfile.PAX_FORMAT):
    """`files` maps a path to its text or bytes. `entries` have no content."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=format) as tar:
        for path, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            tar.addfile(entry(path, size=len(data)), io.BytesIO(data))
        for each in entries:
            tar.addfile(each)
    return packed.getvalue()


def bundle(files, *entries, **options):
    return gzip.compress(plain_tar(files, *entries, **options), 1, mtime=0)


class _Member(zipfile.ZipInfo):
    """Its name is written as the given bytes, with no UTF-8 flag, which `zipfile` has no option for."""

    def _encodeFilenameFlags(self):  # noqa: N802
        return self.filename.encode("cp437"), self.flag_bits


def zipped(files, *, encoding=None, modes=None, method=zipfile.ZIP_DEFLATED, **stated):
    """Windows and macOS write names in an unstated `encoding`. `stated` sets the last file's fields."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, content in files.items():
            member = _Member(path.encode(encoding).decode("cp437")) if encoding else zipfile.ZipInfo(path)
            archive.writestr(member, content, method)
            member.external_attr = (modes or {}).get(path, 0) << 16
        for field, value in stated.items():
            setattr(member, field, value)
    return packed.getvalue()


def upload_skill(client, files=None, skill_id=None):
    """A new skill, or a new version of one."""
    path = f"/v1/skills/{skill_id}/versions" if skill_id else "/v1/skills"
    return ok(client.post(path, content=bundle({"SKILL.md": SKILL_MD} | (files or {}))), 201)


def skill_grant(version, name="expenses", number=None):
    pin = {"type": "pinned", "number": number} if number else {"type": "latest"}
    return {"name": name, "skill_id": version["skill_id"], "version": pin}
