"""Time the commands that use a model, and compare its exports with it.

Usage: python -m benchmarks.using MODEL SOURCE REFERENCE MANY_SOURCES
"""

import asyncio
import subprocess
import sys
import time
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory

import aiohttp
from sacrebleu import corpus_bleu

from benchmarks.peers.common import run_command
from benchmarks.peers.timing import compare_candidates, create_timer
from goldilex.utils.files import read_lines, write_lines

CLIENT_COUNT = 32
PENALTY_OPTION = "--length-penalty=0.6"


def translate_file(model: Path, source: Path, beam: int = 4) -> list[str]:
    options = "--beam", beam, PENALTY_OPTION
    return run_command("goldilex", "translate", "--model", model, source, *options).splitlines()


async def run_load_test(url: str, lines: list[str]) -> tuple[list[str], list[float]]:
    """Return the replies and latencies. Each client sends one line and awaits the reply."""
    replies, latencies, pending_lines = [""] * len(lines), [], enumerate(lines)

    async def run_client(session: aiohttp.ClientSession) -> None:
        for index, line in pending_lines:
            start = time.perf_counter()
            reply = await session.post("/translate", json={"q": line, **languages})
            replies[index] = (await reply.json())["translatedText"]
            latencies.append(time.perf_counter() - start)

    async with aiohttp.ClientSession(url) as session:
        source, target = await (await session.get("/languages")).json()
        languages = {"source": source["code"], "target": target["code"]}
        await asyncio.gather(*(run_client(session) for _ in range(CLIENT_COUNT)))
    return replies, latencies


def measure_serving(model: Path, lines: list[str], expected: list[str]) -> str:
    command = ["goldilex", "serve", "--model", model, "--port", "0", "--beam", "4", PENALTY_OPTION]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        url, start = server.stdout.readline().split()[-1], time.perf_counter()
        replies, latencies = asyncio.run(run_load_test(url, lines))
        rate = len(lines) / (time.perf_counter() - start)
        server.terminate()
    match_count = sum(map(str.__eq__, replies, expected, strict=True))
    p95_ms = quantiles(latencies, n=20)[-1] * 1000
    return f"{rate:.0f} requests/s, 95% within {p95_ms:.0f} ms, {match_count} identical"


def main(
    model: Path, source: Path, reference: Path, large_source: Path, work_directory: Path
) -> None:
    models = {"PyTorch": model}
    for precision in ("float32", "int8"):
        run_command(
            "goldilex",
            "export",
            "--model",
            model,
            "--precision",
            precision,
            work_directory / precision,
        )
        models[precision] = work_directory / precision
    lines, greedy = list(read_lines(source)), translate_file(model, source, beam=1)
    for name, directory in models.items():
        match_count = sum(
            map(str.__eq__, translate_file(directory, source, beam=1), greedy, strict=True)
        )
        bleu = corpus_bleu(
            translations := translate_file(directory, source), [[*read_lines(reference)]]
        ).score
        print(f"{name}: {match_count} of {len(lines)} greedy lines as in PyTorch; BLEU {bleu:.2f}")
        print(f"  serving: {measure_serving(directory, lines, translations)}")
        elapsed = create_timer(translate_file, directory, large_source)()
        print(f"  {large_source.name}: {elapsed:.0f} s", flush=True)
    write_lines(work_directory / "one", lines[:1])
    candidates = {
        name: create_timer(translate_file, directory, work_directory / "one")
        for name, directory in models.items()
    }
    compare_candidates(
        "One line: seconds",
        candidates | {"--help": create_timer(run_command, "goldilex", "translate", "-h")},
    )


if __name__ == "__main__":
    with TemporaryDirectory() as directory:
        main(*map(Path, sys.argv[1:]), Path(directory))
