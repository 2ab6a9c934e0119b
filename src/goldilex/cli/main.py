"""The command line. Each command is imported when it is run, so that `--help` is instant."""

from argparse import ArgumentParser, ArgumentTypeError
from importlib import import_module
from pathlib import Path
from typing import Any

from goldilex.utils.errors import exit_on_error
from goldilex.utils.log import configure_logging
from goldilex.utils.openmp import limit_spin_wait


def main() -> None:
    arguments = vars(build_parser().parse_args())
    configure_logging()
    limit_spin_wait()
    with exit_on_error():
        import_module(f"goldilex.cli.{arguments.pop('command')}").run(**arguments)


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="goldilex",
        description="Run these commands in a project's directory. advise, init and the commands "
        "that take --model run anywhere.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add_command(name: str, help_text: str) -> ArgumentParser:
        return commands.add_parser(name, help=help_text, description=help_text)

    _add_advise_arguments(add_command("advise", "measure every vocabulary size and recommend one"))
    _add_sweep_arguments(
        add_command("sweep", "train at several sizes or other settings, and compare them")
    )
    _add_diff_arguments(
        add_command("diff", "run two revisions, and report the differences in Markdown")
    )
    _add_compare_arguments(
        add_command("compare", "compare two systems' translations, sentence by sentence")
    )
    _add_translate_arguments(
        add_command("translate", "translate lines of text, or a document such as a PO or HTML file")
    )
    _add_backtranslate_arguments(
        add_command("backtranslate", "create training pairs from text in the target language")
    )
    _add_score_arguments(
        add_command("score", "print the model's log-probability of each pair, as JSON Lines")
    )
    _add_evaluate_arguments(add_command("evaluate", "compute BLEU and chrF on another test set"))
    _add_export_arguments(add_command("export", "convert the model for CTranslate2"))
    _add_serve_arguments(
        add_command("serve", "serve one or more models through LibreTranslate's HTTP API")
    )
    comment = add_command("comment", "keep one comment on a GitHub pull request up to date")
    comment.add_argument("number", type=int, help="the pull request's number")
    comment.add_argument("markdown", type=Path, help="a Markdown file that goldilex diff wrote")
    _add_init_arguments(add_command("init", "create a project, with Git and DVC set up"))
    add_command("update", "pin the running release of Goldilex, and update the project's files")
    preset = add_command("preset", "write a named set of values into params.yaml")
    preset.add_argument(
        "name", help="default, best, ci, tutorial, paper, or a file in the project's presets/"
    )
    add_command("check", "validate params.yaml, pull missing inputs, and repair dvc.lock")
    add_command("scores", "print the last run's scores and the path of its model")
    return parser


def _add_advise_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    help_text = "files, directories or manifests, which form one corpus (corpus.path)"
    add("paths", nargs="*", type=Path, metavar="CORPUS", help=help_text)
    add("--src", metavar="LANG", help="language to translate from (corpus.src)")
    add("--tgt", metavar="LANG", help="language to translate into (corpus.tgt)")
    _add_reader_options(parser)
    _add_check_options(parser)
    help_text = "only write the detected sources to this new manifest"
    add("--write-manifest", dest="manifest_path", type=Path, metavar="FILE", help=help_text)
    help_text = "fail if cleaning drops more than this fraction (clean.max_dropped)"
    add("--max-dropped", type=float, metavar="0.5", help=help_text)
    help_text = "how often a class must occur to count as frequent, in the study's rule"
    add("--min-count", type=int, metavar="100", help=help_text)
    help_text = "fraction of classes that must reach --min-count"
    add("--min-share", type=float, metavar="0.95", help=help_text)
    add("--json", dest="as_json", action="store_true", help="print JSON instead of a table")


def _add_sweep_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    help_text = "a number of pieces, char or auto; by default, five sizes around the advice"
    add("sizes", nargs="*", type=_parse_int_or_string, metavar="SIZE", help=help_text)
    help_text = "set a parameter in every run, or sweep it over values separated by commas"
    add("-S", "--set-param", action="append", default=[], metavar="NAME=VALUE", help=help_text)
    _add_comparison_options(parser)
    help_text = "repeat with each corpus.size; all is the whole corpus"
    add("--pairs", nargs="+", type=_parse_int_or_string, default=[], metavar="N", help=help_text)
    help_text = "further seeds for the leader, unless --seeds gives several (4)"
    add("--repeats", type=int, default=4, metavar="N", help=help_text)
    help_text = "add no size if the smallest or the largest one leads"
    add("--no-extend", dest="extends_grid", action="store_false", help=help_text)
    add("--name", metavar="NAME", help="the sweep's directory in data/sweep (the date and time)")
    help_text = "concurrent runs (by default, the fastest number)"
    add("-j", "--jobs", type=int, metavar="N", help=help_text)
    add_exclusive = parser.add_mutually_exclusive_group().add_argument
    help_text = "only list the finished sweeps and their experiments"
    add_exclusive("--list", dest="lists_sweeps", action="store_true", help=help_text)
    help_text = "only copy this experiment's parameters and model into the project"
    add_exclusive("--take", metavar="EXPERIMENT", help=help_text)


def _add_diff_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("base", metavar="BASE", help="a Git revision, such as main, or a DVC experiment")
    help_text = "a Git revision or a DVC experiment (the last commit)"
    add("head", nargs="?", default="HEAD", metavar="HEAD", help=help_text)
    add_exclusive = parser.add_mutually_exclusive_group().add_argument
    help_text = "run both with this preset (ci, unless either is an experiment)"
    add_exclusive("--preset", metavar="NAME", help=help_text)
    add_exclusive("--as-committed", action="store_true", help="run both with no preset")
    _add_comparison_options(parser)
    help_text = "fail if the dev score falls significantly, and by more than this (0)"
    add("--fail-below", nargs="?", type=float, const=0.0, metavar="POINTS", help=help_text)
    add("-o", "--output", type=Path, metavar="FILE", help="write here instead of standard output")


def _add_compare_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("first", metavar="A", help="a model directory, a DVC experiment or a file of translations")
    add("second", metavar="B", help="the system to compare with A, of any of those kinds")
    help_text = "the project's split to score, without --reference (test)"
    add("--split", choices=("dev", "test"), default="test", help=help_text)
    add("--source", type=Path, metavar="FILE", help="the sources of another test set")
    help_text = "its reference translations; may be repeated"
    options: dict[str, Any] = {"dest": "references", "action": "append", "default": []}
    add("--reference", type=Path, metavar="FILE", help=help_text, **options)
    help_text = "target text in which to count words (the project's training text)"
    add("--train", type=Path, metavar="FILE", help=help_text)
    add("--tgt", metavar="LANG", help="the translations' language (a model's, or corpus.tgt)")
    _add_comparison_options(parser, has_seeds=False)
    help_text = "the HTML page (data/compare.html in a project, else compare.html)"
    add("-o", "--output", type=Path, metavar="FILE", help=help_text)
    _add_encoding_option(parser)
    help_text = "where a model runs (train.device in a project, else auto)"
    add("--device", choices=("auto", "cpu", "cuda"), help=help_text)


def _add_comparison_options(parser: ArgumentParser, has_seeds: bool = True) -> None:
    add = parser.add_argument
    if has_seeds:
        help_text = "repeat with each train.seed"
        add("--seeds", nargs="+", type=int, default=[], metavar="N", help=help_text)
    help_text = "the score that decides (bleu)"
    add("--metric", choices=("bleu", "chrf", "chrf++"), default="bleu", help=help_text)


def _add_init_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("directory", type=Path, metavar="DIR", help="the project's directory")
    help_text = "a file, directory or manifest to copy into the project; may be repeated"
    options: dict[str, Any] = {"dest": "corpora", "action": "append", "default": []}
    add("--corpus", type=Path, metavar="CORPUS", help=help_text, **options)
    add("--src", default="en", metavar="LANG", help="language to translate from (en)")
    add("--tgt", default="de", metavar="LANG", help="language to translate into (de)")
    _add_reader_options(parser)
    _add_check_options(parser)


def _add_translate_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    help_text = "a text file or, with --output, a document (standard input)"
    add("file", nargs="?", default="-", type=Path, metavar="FILE", help=help_text)
    help_text = (
        "write this new file instead of standard output; a PO, XLIFF, JSON, HTML, Markdown or SRT "
        "input is then translated as a document"
    )
    add("-o", "--output", type=Path, metavar="FILE", help=help_text)
    _add_glossary_option(parser)
    _add_search_options(parser)
    help_text = "write up to N hypotheses with scores, as JSON Lines"
    add("--nbest", type=int, metavar="N", help=help_text)
    _add_encoding_option(parser)


def _add_backtranslate_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    help_text = "text in the language that --model translates from (standard input)"
    add("file", nargs="?", default="-", type=Path, metavar="FILE", help=help_text)
    help_text = "the new .tsv file; repeat an interrupted command to resume it"
    add("-o", "--output", type=Path, required=True, metavar="FILE", help=help_text)
    _add_model_options(parser, "a model of the reverse direction; repeat it for an ensemble")
    add("--seed", type=int, default=1, metavar="N", help="the random seed for sampling (1)")
    _add_encoding_option(parser)


def _add_score_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, metavar="SOURCE", help="a file of source sentences, or a corpus")
    add("target", nargs="?", type=Path, metavar="TARGET", help="their translations, line by line")
    _add_search_options(parser, has_beam=False)
    _add_reader_options(parser)


def _add_evaluate_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, metavar="SOURCE", help="a file of source sentences, or a corpus")
    add("references", nargs="*", type=Path, metavar="REFERENCE", help="one file for each reference")
    add("-o", "--output", type=Path, metavar="FILE", help="also write the translations here")
    _add_search_options(parser)
    _add_reader_options(parser)


def _add_export_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    help_text = "a new directory (models/ctranslate2-PRECISION)"
    add("output", nargs="?", type=Path, metavar="DIR", help=help_text)
    help_text = "the model directory to convert (data/model)"
    add("--model", type=Path, default="data/model", metavar="DIR", help=help_text)
    help_text = "the weights' data type; int8 is smaller and faster (float32)"
    add("--precision", choices=("float32", "int8"), default="float32", help=help_text)


def _add_serve_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    help_text = "a model directory; repeat it for more language pairs, or for an ensemble"
    _add_search_options(parser, help_text)
    _add_glossary_option(parser)
    add("--host", default="127.0.0.1", help="the address to listen on (127.0.0.1)")
    add("--port", type=int, default=5000, help="the TCP port; 0 selects a free one (5000)")
    help_text = "the maximum number of characters of text in one request (10000)"
    add("--max-chars", type=int, default=10_000, metavar="N", help=help_text)
    help_text = "let web pages of this origin call the server (CORS); may be repeated"
    options: dict[str, Any] = {"dest": "allowed_origins", "action": "append", "default": []}
    add("--allow-origin", metavar="ORIGIN", help=help_text, **options)


def _add_model_options(parser: ArgumentParser, help_text: str) -> None:
    add = parser.add_argument
    add("--model", type=Path, action="append", metavar="DIR", help=f"{help_text} (data/model)")
    help_text = "where the model runs (train.device in a project, else auto)"
    add("--device", choices=("auto", "cpu", "cuda"), help=help_text)


def _add_search_options(
    parser: ArgumentParser,
    model_help: str = "a model directory; repeat it for an ensemble",
    has_beam: bool = True,
) -> None:
    add = parser.add_argument
    _add_model_options(parser, model_help)
    if has_beam:
        help_text = "the beam size; 1 is greedy (decode.beam in a project, else 4)"
        add("--beam", type=int, metavar="N", help=help_text)
        help_text = (
            "choose the translation with the highest expected chrF against N samples; 0 turns "
            "this off (decode.mbr_samples in a project, else 0)"
        )
        add("--mbr-samples", type=int, metavar="N", help=help_text)
    help_text = (
        "GNMT's alpha, where a higher value favors longer output, or auto for the value saved "
        "with the model (decode.length_penalty in a project, else auto)"
    )
    add("--length-penalty", type=_parse_length_penalty, metavar="A", help=help_text)


def _add_glossary_option(parser: ArgumentParser) -> None:
    help_text = "a two-column table of source terms and the target terms that must translate them"
    parser.add_argument("--glossary", type=Path, metavar="FILE", help=help_text)


def _add_reader_options(parser: ArgumentParser) -> None:
    for side, name in {"src": "source", "tgt": "target"}.items():
        help_text = f"the {name}'s column in a table, by name or from 1 (corpus.{side}_column)"
        parser.add_argument(
            f"--{side}-column", type=_parse_int_or_string, metavar="COLUMN", help=help_text
        )
    _add_encoding_option(parser)


def _add_check_options(parser: ArgumentParser) -> None:
    faults = {
        "language": "swapped sides or another language",
        "alignment": "misaligned lines",
        "copies": "targets that copy their sources",
    }
    for name, fault in faults.items():
        help_text = f"accept {fault} (corpus.check_{name})"
        options: dict[str, Any] = {
            "dest": f"check_{name}",
            "action": "store_false",
            "default": None,
        }
        parser.add_argument(f"--no-check-{name}", help=help_text, **options)


def _add_encoding_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--encoding",
        metavar="NAME",
        help="the input's text encoding, such as cp1252 (corpus.encoding)",
    )


def _parse_length_penalty(text: str) -> float | str:
    try:
        return text if text == "auto" else float(text)
    except ValueError:
        raise ArgumentTypeError(f"must be a number or auto, not {text!r}") from None


def _parse_int_or_string(text: str) -> int | str:
    return int(text) if text.isdecimal() else text
