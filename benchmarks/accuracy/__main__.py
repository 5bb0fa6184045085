"""Build archives from single-speaker speech, search them, and print the table of docs/internals/accuracy.md.

python -m benchmarks.accuracy LibriSpeech          the folder that holds dev-clean and dev-other
python -m benchmarks.accuracy list.csv             clips with the columns path, speaker and session
python -m benchmarks.accuracy FOLDER               a ready archive, which has a truth.csv
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.accuracy.archives import ARCHIVES, build
from benchmarks.accuracy.peer import peer_map
from benchmarks.accuracy.retrieval import FIGURES, index, measure
from benchmarks.accuracy.speech import read_clips, sessions_of, write_list
from benchmarks.accuracy.truth import read_truth, single_speaker
from benchmarks.stock_network import StockNetwork
from voxseek.archive import Archive
from voxseek.errors import InvalidInput, VoxseekError

# The archives whose files search each archive, where those are not just its own.
_QUERIES = {"telephone": ("telephone", "clean"), "programmes": ("clean",), "conversations": ("clean",)}

Case = tuple[Path, list[Path]]  # an archive's folder, and the folders of its queries


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("source", type=Path)
    parser.add_argument("--neural", help="as for voxseek: auto, off, an ONNX file or folder, or hf:REPO/FILE")
    parser.add_argument("--segmentation", help="the network that settles who speaks when, given likewise")
    parser.add_argument("--model", type=Path, help="a file from `voxseek train`")
    parser.add_argument(
        "--peer", action="store_true", help="add the mAP of the network alone, on files of one speaker"
    )
    building = parser.add_argument_group("building archives")
    building.add_argument("--archive", action="append", choices=ARCHIVES, help="may repeat; default: all")
    building.add_argument("--speakers", type=int, help="use only the first so many")
    building.add_argument("--keep", type=Path, help="a new folder that keeps the archives, and dev.csv")
    building.add_argument("--seed", type=int, default=0)
    ready = parser.add_argument_group("a ready archive")
    ready.add_argument("--queries", type=Path, help="search with the files of this ready archive")
    options = parser.parse_args(arguments)
    is_ready = (options.source / "truth.csv").is_file()
    if is_ready and (options.archive or options.speakers is not None or options.keep):
        parser.error("--archive, --speakers and --keep are for building, and the source is a ready archive")
    if options.queries and not is_ready:
        parser.error("--queries needs a source that has a truth.csv")
    if options.seed < 0 or (options.speakers is not None and options.speakers < 2):
        parser.error("--seed must be 0 or more, and --speakers 2 or more")
    try:
        with TemporaryDirectory(prefix="voxseek-bench-") as scratch:
            if is_ready:
                cases = [(options.source, [options.queries or options.source])]
            else:
                cases = _built(options, options.keep or Path(scratch, "audio"))
            print(_line(["Archive", "Engines", "Recordings", "Searches", *FIGURES]))
            print("|---" * (4 + len(FIGURES)) + "|")
            for number, case in enumerate(cases):
                for row in _rows(case, Path(scratch, str(number)), options):
                    print(_line(row), flush=True)
    except (VoxseekError, OSError) as error:
        parser.exit(1, f"{error}\n")


def _built(options: argparse.Namespace, folder: Path) -> list[Case]:
    sessions = sessions_of(read_clips(options.source, np.random.default_rng(options.seed)), options.speakers)
    queries = {name: _QUERIES.get(name, (name,)) for name in options.archive or ARCHIVES}
    folder.mkdir(parents=True)
    write_list(sessions, folder / "dev.csv")
    for name in set(queries).union(*queries.values()):
        build(name, sessions, folder / name, options.seed)
    return [(folder / name, [folder / source for source in sources]) for name, sources in queries.items()]


def _rows(case: Case, data: Path, options: argparse.Namespace) -> Iterator[list[str]]:
    folder, sources = case
    queries = {source: single_speaker(read_truth(source)) for source in sources}
    if not all(queries.values()):
        raise InvalidInput("No file of one speaker is there to search with. Name such files with --queries.")
    # The database is named, or VOXSEEK_DATABASE would send these recordings to a real archive.
    database = f"sqlite:///{data / 'voxseek.db'}"
    engines = {name: getattr(options, name) for name in ("neural", "segmentation", "model")}
    with Archive(data, database=database, **engines) as archive:
        indexed = index(archive, truth := read_truth(folder))
        for source, files in queries.items():
            figures = measure(archive, indexed, files)
            name = folder.name if source == folder else f"{folder.name}, {source.name} queries"
            cells = [f"{figures[figure]:.3f}" if figure in figures else "" for figure in FIGURES]
            yield [name, ", ".join(archive.status().engines), str(len(indexed)), str(len(files)), *cells]
            if options.peer and len(single_speaker(truth)) == len(truth):
                found = peer_map(StockNetwork(options.neural or "auto", 1), truth, files)
                yield [
                    name,
                    "the peer",
                    str(len(indexed)),
                    str(len(files)),
                    f"{found:.3f}",
                    *[""] * len(cells[1:]),
                ]


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    main()
