"""Seeded diagnostic cases with several targets."""

import networkx as nx
import numpy as np

from benchmarks._queries import real_network
from credalnet.learning import sample

NETWORKS = ["alarm", "hepar2", "insurance", "hailfinder", "win95pts"]


def draw_case(name: str, targets: int, seed: int) -> tuple[list[str], dict[str, str]]:
    """Observe 5 to 20 leaves of a sampled case, and draw the targets from the other variables.

    The ancestors of the findings are drawn first, so that the targets are causes.
    """
    network, rng = real_network(name), np.random.default_rng(seed)
    graph, case = network.graph(), sample(network, 1, seed=seed).iloc[0]
    leaves = [each for each in graph if not graph.out_degree[each]]
    seen = rng.permutation(leaves)[: rng.integers(5, 21)].tolist()
    causes = set().union(*(nx.ancestors(graph, each) for each in seen))
    others = [each for each in rng.permutation(network.variables).tolist() if each not in seen]
    others.sort(key=lambda each: each not in causes)
    return others[:targets], {each: case[each] for each in seen}
