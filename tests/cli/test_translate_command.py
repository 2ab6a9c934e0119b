"""`translate`, `score` and `evaluate`, as real processes, with the model directory only."""

import gzip
import json
import lzma
import random
import resource
import subprocess
import sys
from functools import partial

import pytest

from goldilex import Translator
from goldilex.inference.streaming import batch_stream
from helpers.corpora import generate_toy_pairs
from helpers.models import FORMAT_1, run_model_command

SOURCES, TARGETS = map(list, zip(*generate_toy_pairs(20), strict=True))
TRANSLATE = [sys.executable, "-m", "goldilex", "translate", "--model", FORMAT_1]
PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)


def write_file(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def test_output_is_line_aligned_in_any_encoding(tmp_path):
    text = "\r\n".join([SOURCES[0], "", " ", SOURCES[1].replace(" ", "\u2028", 1), SOURCES[2]])
    expected = "".join(f"{line}\n" for line in (TARGETS[0], "", "", *TARGETS[1:3]))
    assert run_model_command("translate", input=text.encode("utf-8-sig"), LC_ALL="C") == expected
    (tmp_path / "a.gz").write_bytes(gzip.compress(text.encode("utf-16")))
    assert run_model_command("translate", tmp_path / "a.gz") == expected


def test_translates_each_line_interactively():
    with subprocess.Popen(TRANSLATE, text=True, **PIPES) as process:
        for source, target in zip(["", *SOURCES[:3]], ["", *TARGETS[:3]], strict=True):
            print(source, file=process.stdin, flush=True)
            assert process.stdout.readline() == f"{target}\n"
        assert process.communicate() == ("", "")
    assert process.returncode == 0


def test_infinite_input_stops_on_closed_pipe():
    command = ["sh", "-c", 'yes "$0" | "$@" | head -n 2', SOURCES[0], *TRANSLATE]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == (f"{TARGETS[0]}\n" * 2, "")


def test_lines_before_read_error_are_yielded():
    def read_lines():
        yield "a"
        raise OSError("gone")

    blocks = batch_stream(read_lines())
    assert next(blocks) == ["a"]
    with pytest.raises(OSError, match="gone"):
        list(blocks)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "nowhere"], "no model directory at nowhere"),
        (["--beam", "0"], "beam must be"),
        (["--nbest", "0"], "n-best list must"),
        (["--encoding", "klingon"], "--encoding must"),
        (["missing.txt"], "missing.txt"),
        ([], "standard input is not UTF-8 text; save it as UTF-8, or set --encoding"),
    ],
)
def test_invalid_input_gives_one_line_error(arguments, message):
    output = run_model_command("translate", *arguments, input=b"T\xfcr\n", succeeds=False)
    assert message in output and output.count("\n") == 1


def test_translate_matches_decode_stage(project):
    # The model is uncertain about shuffled words, so the search parameters affect its output.
    rng, words = random.Random(0), " ".join(SOURCES).split()
    lines = [" ".join(rng.sample(words, rng.randint(1, 12))) for _ in range(200)]
    source = write_file(project.directory / "data/generated/clean/test.src", lines)
    project.set_params({"decode.beam": 2, "decode.length_penalty": 2})
    project.run(sys.executable, "-m", "stages.decode")
    expected = (project.directory / "data/generated/decode/test.hyp").read_text()
    assert project.run("goldilex", "translate", source) == expected
    project.set_params({"train.device": "cuda"})
    translate = partial(project.run, "goldilex", "translate", source, CUDA_VISIBLE_DEVICES="")
    assert "no CUDA device" in translate(succeeds=False)
    assert translate("--device", "cpu").count("\n") == len(lines)
    translator = Translator(project.directory / "data/model")
    assert translator.translate(lines, beam=2, length_penalty=0) != expected.splitlines()
    assert translator.translate(lines, length_penalty=2) != expected.splitlines()


@pytest.mark.parametrize("command", ["translate", "score", "evaluate", "serve"])
def test_device_option_reaches_translator(command):
    arguments = ["--port", "0"] if command == "serve" else [__file__]
    output = run_model_command(
        command, *arguments, "--device", "cuda", succeeds=False, CUDA_VISIBLE_DEVICES=""
    )
    assert "no CUDA device" in output


def test_score_matches_nbest_scores(tmp_path):
    output = run_model_command(
        "translate", "--nbest", "3", write_file(tmp_path / "a", [*SOURCES[:5], ""])
    )
    records = [json.loads(line) for line in output.splitlines()]
    assert [len(record["translations"]) for record in records] == [3] * 5 + [1]
    listed = [
        {"source": r["source"], **translation} for r in records for translation in r["translations"]
    ]
    files = (
        write_file(tmp_path / key, [pair[key] for pair in listed]) for key in ("source", "text")
    )
    scored = [json.loads(line) for line in run_model_command("score", *files).splitlines()]
    assert scored == [pytest.approx(pair, abs=1e-3) for pair in listed]


def test_score_is_lower_for_misaligned_pair(tmp_path):
    rows = ["de\ten", f"{TARGETS[0]}\t{SOURCES[0]}", f"{TARGETS[1]}\t{SOURCES[0]}"]
    lines = run_model_command("score", write_file(tmp_path / "pairs.tsv", rows)).splitlines()
    aligned_score, misaligned_score = (json.loads(line)["score"] for line in lines)
    assert aligned_score > misaligned_score + 2


def test_evaluate_with_multiple_references(tmp_path):
    source = write_file(tmp_path / "source", SOURCES)
    first = write_file(tmp_path / "first", [*TARGETS[:10], *["nein"] * 9, ""])
    second = write_file(tmp_path / "second", [*[""] * 10, *TARGETS[10:19], ""])
    assert json.loads(run_model_command("evaluate", source, first))["bleu"] < 60
    both = json.loads(run_model_command("evaluate", source, first, second, "-o", tmp_path / "out"))
    assert (both["bleu"], both["lines"], both["lines_without_reference"]) == (100, 19, 1)
    assert (tmp_path / "out").read_text().splitlines() == TARGETS
    assert "exists" in run_model_command("evaluate", source, first, "-o", first, succeeds=False)
    short = write_file(tmp_path / "short", TARGETS[1:])
    assert "has 20 lines but" in run_model_command("evaluate", source, short, succeeds=False)


@pytest.mark.parametrize(("name", "module"), [("out.gz", gzip), ("out.XZ", lzma)])
def test_evaluate_compresses_output_by_suffix(tmp_path, name, module):
    files = write_file(tmp_path / "source", SOURCES), write_file(tmp_path / "reference", TARGETS)
    run_model_command("evaluate", *files, "-o", tmp_path / name)
    assert module.decompress((tmp_path / name).read_bytes()).decode().splitlines() == TARGETS


def test_failed_evaluate_leaves_no_output_and_can_be_retried(tmp_path):
    source, blank = (
        write_file(tmp_path / "source", SOURCES),
        write_file(tmp_path / "blank", [""] * 20),
    )
    arguments = "evaluate", source, source, "-o", tmp_path / "out"
    # The file size limit makes the write fail partway, as a full disk does.
    result = subprocess.run(
        [sys.executable, "-B", "-m", "goldilex", *arguments, "--model", FORMAT_1],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert result.returncode == 1 and "File too large" in result.stderr
    for reference, name, message in ((blank, "out", "no line of"), (source, "out.zip", "format")):
        options = "-o", tmp_path / name
        assert message in run_model_command("evaluate", source, reference, *options, succeeds=False)
    assert sorted(tmp_path.iterdir()) == [blank, source]
    run_model_command(*arguments)
    assert (tmp_path / "out").read_text().splitlines() == TARGETS


def test_evaluate_directory_scores_each_test_set(tmp_path):
    rows = list(map("\t".join, zip(SOURCES, TARGETS, strict=True)))
    for name, lines in {"dev": ["a\tb"], "test": rows, "test_part": rows[:5]}.items():
        write_file(tmp_path / f"{name}.tsv", lines)
    write_file(tmp_path / "test_blind.en", SOURCES[:2])
    result = json.loads(run_model_command("evaluate", tmp_path))
    assert (result["bleu"], result["lines"], result["tests"]["test_part"]["lines"]) == (100, 20, 5)
    assert result["tests"]["test_blind"] == {"lines": 0, "lines_without_reference": 2}


def test_evaluate_directory_never_scores_its_training_split(tmp_path):
    rows = list(map("\t".join, zip(SOURCES, TARGETS, strict=True)))
    write_file(tmp_path / "train.tsv", rows)
    assert "only training text" in run_model_command("evaluate", tmp_path, succeeds=False)
    write_file(tmp_path / "dev.tsv", rows[:5])
    assert json.loads(run_model_command("evaluate", tmp_path))["lines"] == 5


@pytest.mark.parametrize("command", ["score", "evaluate"])
def test_reader_error_names_command_line_option(tmp_path, command):
    table = write_file(tmp_path / "a.tsv", ["en\tfr", "a\tb"])
    assert "set --tgt-column" in run_model_command(command, table, succeeds=False)
