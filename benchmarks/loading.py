"""Loading networks

Each of bnlearn's networks is unpacked to a plain BIF file, which `cn.read` and pyAgrum's `loadBN`
then load in turn, in one process. A time is the median of five loads after a first one, and ours
includes checking every row. The second table has three of those networks in the other formats, each
written by this script or by `cn.write`. The collections of UAI files are timed as a whole.
"""

import gzip
import itertools
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyagrum

import credalnet as cn
from benchmarks._support import DATA, duration, median_seconds, table
from credalnet.io.saving import save

NETWORKS = ["asia", "alarm", "hailfinder", "hepar2", "andes", "pigs", "link", "pathfinder"]
NETWORKS += ["barley", "munin", "diabetes"]
CONVERTED = ["alarm", "munin", "diabetes"]
FORMATS = {"net": "NET", "xdsl": "XDSL", "bifxml": "XMLBIF", "dne": "DNE", "dsc": "DSC"}
FORMATS |= {"uai": "INTERVAL"}


def unpacked(name: str, folder: Path) -> Path:
    path = folder / f"{name}.bif"
    path.write_bytes(gzip.decompress((DATA / "networks" / f"{name}.bif.gz").read_bytes()))
    return path


def side_by_side(path: Path) -> list[str]:
    """Return our time, pyAgrum's, and their ratio."""
    ours = median_seconds(partial(cn.read, path))
    if path.suffix in (".dne", ".dsc", ".uai"):
        return [duration(ours), "has no reader", ""]
    try:
        theirs = median_seconds(partial(pyagrum.loadBN, str(path)))
    except pyagrum.GumException:
        return [duration(ours), "refuses the file", ""]
    return [duration(ours), duration(theirs), f"{theirs / ours:.1f}"]


def compare(name: str, folder: Path) -> list[object]:
    path, saved = unpacked(name, folder), folder / f"{name}.json"
    cn.write(network := cn.read(path), saved)
    entries = f"{len(network.snapshot().lower):,}"
    return [name, entries, *side_by_side(path), duration(median_seconds(partial(cn.read, saved)))]


def rows_of(network: cn.CredalNetwork, name: str) -> list[str]:
    rows = network.table(name).reshape(-1, len(network.states(name)))
    return [", ".join(map(str, row)) for row in rows.tolist()]


def as_dne(network: cn.CredalNetwork) -> Iterator[str]:
    yield "bnet large {"
    for name in network.variables:
        yield f"node {name} {{ kind = NATURE; states = ({', '.join(network.states(name))});"
        yield f"parents = ({', '.join(network.parents(name))}); probs = ("
        yield ", // The parents' states\n".join(rows_of(network, name))
        yield "); visual V1 { center = (1, 1); }; };"
    yield "};"


def as_dsc(network: cn.CredalNetwork) -> Iterator[str]:
    for name in network.variables:
        states, parents = network.states(name), network.parents(name)
        listed = ", ".join(f'"{state}"' for state in states)
        yield f"node {name} {{ type : discrete [ {len(states)} ] = {{ {listed} }}; }}"
        yield f"probability ( {name} {'|' * bool(parents)} {', '.join(parents)} ) {{"
        labels = itertools.product(*map(range, network.variable(name).shape[:-1]))
        for label, row in zip(labels, rows_of(network, name), strict=True):
            yield f"({', '.join(map(str, label))}) : {row};" if label else f"{row};"
        yield "}"


def as_intervals(network: cn.CredalNetwork) -> Iterator[str]:
    names = network.variables
    yield f"INTERVAL {len(names)} {' '.join(str(len(network.states(n))) for n in names)}"
    yield str(len(names))
    for family in ((*network.parents(name), name) for name in names):
        yield " ".join(map(str, [len(family), *map(names.index, family)]))
    for entries in map(network.table, names):
        yield str(entries.size)
        yield from (f"{0.9 * entry:.8f} {0.9 * entry + 0.1:.8f}" for entry in entries.flat)


def other_formats(name: str, folder: Path) -> Iterator[list[object]]:
    network = cn.read(unpacked(name, folder))
    by_hand = {"dne": as_dne, "dsc": as_dsc, "uai": as_intervals}
    for ending, title in FORMATS.items():
        path = folder / f"{name}.{ending}"
        if ending in by_hand:
            path.write_text("\n".join(by_hand[ending](network)))
        else:
            save(network, path)
        yield [name, title, *side_by_side(path)]


def collection(kind: str, folder: Path, pattern: str) -> list[object]:
    paths = sorted(folder.glob(pattern))
    seconds = median_seconds(lambda: [cn.read(path) for path in paths], repeats=3)
    return [kind, len(paths), duration(seconds), duration(seconds / len(paths))]


def run() -> str:
    with tempfile.TemporaryDirectory() as folder:
        networks = [compare(name, Path(folder)) for name in NETWORKS]
        others = [row for name in CONVERTED for row in other_formats(name, Path(folder))]
    collections = [
        collection("CREPO's V-CREDAL", DATA / "crepo" / "networks", "vmodel*"),
        collection("CREPO's H-CREDAL", DATA / "crepo" / "networks", "hmodel*"),
        collection("MARKOV", DATA / "mrf", "*.uai"),
    ]
    peer = [f"pyAgrum {pyagrum.__version__}", "Ratio"]
    return "\n\n".join(
        [
            table(["Network", "Entries", "BIF", *peer, "Our JSON"], networks),
            table(["Network", "Format", "credalnet", *peer], others),
            table(["Collection", "Files", "In all", "Each"], collections),
        ]
    )
