"""Running a revision with the release of Goldilex that it pins."""

from zipfile import ZipFile

import pytest

from goldilex.experiments.installation import install_revision
from goldilex.utils.errors import GoldilexError
from helpers.projects import Project


def write_wheel(directory, name, version, requirements=()):
    directory.mkdir(exist_ok=True)
    info = f"{name}-{version}.dist-info"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    metadata += [f"Requires-Dist: {requirement}" for requirement in requirements]
    with ZipFile(directory / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}/__init__.py", f"VERSION = '{version}'")
        wheel.writestr(f"{info}/METADATA", "\n".join(metadata))
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{info}/RECORD", "")


def test_pinned_wheel_and_its_missing_library_are_installed(tmp_path, monkeypatch):
    requirements = ["numpy", "retired_library", "absent_library; extra == 'serve'"]
    write_wheel(tmp_path / "vendor", "goldilex", "0.9", requirements)
    write_wheel(tmp_path / "index", "retired_library", "1.0")
    (tmp_path / "requirements.txt").write_text("./vendor/goldilex-0.9-py3-none-any.whl[serve]\n")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "index"))
    variables = install_revision(tmp_path, tmp_path / "prefix")
    script = "import goldilex, numpy, retired_library as r; print(goldilex.VERSION, r.VERSION)"
    assert Project(tmp_path).run("python", "-c", script, **variables) == "0.9 1.0\n"


def test_revision_without_a_pin_is_rejected(tmp_path):
    with pytest.raises(GoldilexError, match="pins no Goldilex"):
        install_revision(tmp_path, tmp_path / "prefix")
