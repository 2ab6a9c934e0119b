"""dvc.yaml must declare what each stage imports and reads, or DVC would keep stale outputs."""

import ast
import json
import shutil
import subprocess
import sys
from importlib.metadata import version

import pytest

from goldilex.config.params import SECTION_TYPES
from goldilex.project.checks import CORPUS_HASH_PATH
from goldilex.project.code_hash import CodeIndex
from goldilex.project.pipeline import read_stages
from helpers import ROOT

STAGES = read_stages(ROOT / "dvc.yaml")
HASHED_STAGES = [name for name in STAGES if name != "check"]

LIST_MODULES = "import json, sys, stages.{}; print(json.dumps(list(sys.modules)))"


@pytest.fixture
def source_tree(tmp_path):
    for name in ("src", "stages"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def compute_hashes(directory):
    index = CodeIndex(directory)
    return {name: index.compute_hash(name) for name in index.list_stages()}


def list_invalidated_stages(directory, relative_path):
    original_hashes = compute_hashes(directory)
    with (directory / relative_path).open("a") as file:
        file.write("\n")
    return {name for name, _ in compute_hashes(directory).items() - original_hashes.items()}


def parse_stage(name):
    return ast.parse((ROOT / f"stages/{name}.py").read_bytes())


@pytest.mark.parametrize("name", STAGES)
def test_closure_contains_every_module_loaded_at_import(name):
    output = subprocess.check_output([sys.executable, "-c", LIST_MODULES.format(name)], cwd=ROOT)
    loaded = json.loads(output)
    assert ("torch" in loaded) == (name in ("train", "average", "decode"))
    assert "dvc" not in loaded
    if name != "check":
        first_party = {module for module in loaded if module.startswith(("goldilex", "stages"))}
        modules, _ = CodeIndex(ROOT).find_closure(f"stages.{name}")
        assert all(module.startswith("goldilex.project") for module in first_party - modules.keys())


@pytest.mark.parametrize(
    "statement",
    [
        "from goldilex.extra import helper",
        "from goldilex import extra",
        "import goldilex.extra as extra",
        "from .. import extra",
    ],
)
def test_import_inside_function_is_hashed(source_tree, statement):
    (source_tree / "src/goldilex/extra.py").write_text("helper = 1\n")
    with (source_tree / "src/goldilex/corpus/cleaning.py").open("a") as file:
        file.write(
            f"def load():\n    try:\n        pass\n    except OSError:\n        {statement}\n"
        )
    assert list_invalidated_stages(source_tree, "src/goldilex/extra.py") == {"clean"}


@pytest.mark.parametrize(
    ("relative_path", "expected"),
    [
        ("stages/train.py", {"train"}),
        ("src/goldilex/inference/beam_search.py", {"average", "decode"}),
        ("src/goldilex/config/decode.py", {"average", "decode"}),
        ("src/goldilex/models/transformer.py", {"train", "average", "decode"}),
        ("src/goldilex/reporting/plots.py", {"imbalance", "report"}),
        ("src/goldilex/reporting/page.css", {"report"}),
        ("src/goldilex/cli/main.py", set()),
    ],
)
def test_edit_invalidates_only_the_importing_stages(source_tree, relative_path, expected):
    assert list_invalidated_stages(source_tree, relative_path) == expected


def test_lazy_package_attribute_is_hashed(source_tree):
    (source_tree / "stages/custom.py").write_text("import goldilex\ngoldilex.Translator\n")
    invalidated = list_invalidated_stages(source_tree, "src/goldilex/inference/beam_search.py")
    assert invalidated == {"average", "custom", "decode"}


def test_library_version_is_hashed(source_tree, monkeypatch):
    assert f"pyarrow=={version('pyarrow')}" in CodeIndex(ROOT).find_closure("stages.download")[1]
    original_hashes = compute_hashes(source_tree)
    assert original_hashes == compute_hashes(ROOT)
    metadata = source_tree / "site/pyarrow-99.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: pyarrow\nVersion: 99\n")
    (metadata / "RECORD").write_text("pyarrow/__init__.py,,\n")
    monkeypatch.syspath_prepend(metadata.parent)
    assert dict(compute_hashes(source_tree).items() - original_hashes.items()).keys() == {
        "download"
    }


@pytest.mark.parametrize("name", HASHED_STAGES)
def test_declared_parameters_match_the_parameters_read(name):
    """A stage reads one key as `section.key`, and the whole section by passing it on."""
    [main] = (node for node in parse_stage(name).body if getattr(node, "name", "") == "main")
    section_names = {schema.__name__: section for section, schema in SECTION_TYPES.items()}
    sections = {arg.arg: section_names[ast.unparse(arg.annotation)] for arg in main.args.args}
    nodes = list(ast.walk(main))
    keys = {node.value: node.attr for node in nodes if isinstance(node, ast.Attribute)}
    read = {
        f"{sections[node.id]}.{keys[node]}" if node in keys else sections[node.id]
        for node in nodes
        if isinstance(node, ast.Name) and node.id in sections
    }
    declared = set(STAGES[name].get("params", []))
    assert {key for key in read if not {key, key.partition(".")[0]} & declared} == set()
    assert {key for key in declared if not any(used.startswith(key) for used in read)} == set()


@pytest.mark.parametrize("name", HASHED_STAGES)
def test_declared_data_matches_the_paths_in_the_script(name):
    roots = {"DATA": "data", "GENERATED": "data/generated"}
    paths = {
        f"{roots[ast.unparse(node.left)]}/{node.right.value}"
        for node in ast.walk(parse_stage(name))
        if isinstance(node, ast.BinOp) and ast.unparse(node.left) in roots
    }
    declared = STAGES[name]["deps"] + STAGES[name].get("outs", [])
    expected = paths | {f"data/generated/code/{name}"}
    expected |= {str(CORPUS_HASH_PATH)} if name == "download" else set()
    assert {path for path in declared if path.startswith("data/")} == expected
