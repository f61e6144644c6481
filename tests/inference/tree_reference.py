"""Random fault trees, and their probabilities by listing every state of the basic events."""

import itertools

import numpy as np

import credalnet as cn

EVENT = ["fail", "ok"]


class RandomTree:
    """A tree with repeated events, and perhaps negations and one shared parameter."""

    def __init__(self, seed, coherent=True, tied=False, count=8):
        rng = self.rng = np.random.default_rng(seed)
        self.network = net = cn.CredalNetwork()
        self.events = [f"e{at}" for at in range(count)]
        self.lower = 10 ** rng.uniform(-4, -0.8, count)
        self.upper = self.lower * rng.choice([1, 2, 5], count, p=[0.2, 0.4, 0.4])
        self.group = rng.permutation(count)[:3] if tied else np.array([], int)
        self.lower[self.group], self.upper[self.group] = 0.05, 0.6
        rate = net.add_parameter("rate", 0.05, 0.6) if tied else None
        for at, name in enumerate(self.events):
            net.add_variable(name, EVENT)
            net.set_intervals(name, self.lower[at], self.upper[at])
            if at in self.group:
                net.set_table(name, [rate, 1 - rate])
        self._states = np.array(list(itertools.product([True, False], repeat=count)))
        self.fails = dict(zip(self.events, self._states.T, strict=True))
        unused = list(self.events)
        while len(unused) > 1:
            rng.shuffle(unused)
            inputs = [unused.pop() for _ in range(min(rng.integers(2, 4), len(unused)))]
            inputs += rng.permutation(list(self.fails))[: rng.choice([0, 0, 0, 2])].tolist()
            wanted = {each: coherent or rng.random() < 0.85 for each in inputs}
            kind = ["and", "or", "or", 2, "xor"][rng.integers(4 if coherent else 5)]
            active = sum((self.fails[each] == fail).astype(int) for each, fail in wanted.items())
            least = {"and": len(wanted), "or": 1}.get(kind, 2)
            self.top = f"g{len(self.fails)}"
            self.fails[self.top] = active % 2 == 1 if kind == "xor" else active >= least
            net.add_gate(self.top, kind, {n: EVENT[not f] for n, f in wanted.items()}, EVENT)
            unused.append(self.top)

    def candidates(self):
        """Return the corners of the other events, for each point of a grid on the shared rate."""
        free = [at for at in range(len(self.events)) if at not in self.group]
        corners = np.tile(self.lower, (2 ** len(free), 1))
        corners[:, free] = list(itertools.product(*np.c_[self.lower, self.upper][free]))
        rates = np.linspace(0.05, 0.6, 23 if len(self.group) else 1)
        chances = np.tile(corners, (len(rates), 1))
        chances[:, self.group] = rates.repeat(len(corners))[:, None]
        return chances

    def chances_in(self, witness):
        """Check that a witness is compatible, and return its events' probabilities as one case."""
        chances = np.array([witness.table(name)[0] for name in self.events])
        assert (self.lower * (1 - 1e-9) <= chances).all()
        assert (chances <= self.upper * (1 + 1e-9)).all()
        assert np.allclose(chances[self.group], chances[self.group[:1]], rtol=1e-9, atol=0)
        return chances[None]

    def probability(self, chances, *names):
        """Return, for each row of chances, the probability that all the named events happen."""
        states = self._states[np.all([self.fails[name] for name in names], axis=0)]
        return np.where(states, chances[:, None], 1 - chances[:, None]).prod(axis=2).sum(axis=1)
